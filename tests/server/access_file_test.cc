#include "server/auth/access_file.h"

#include <gmock/gmock.h>

#include <fstream>

#include "core/base/credentials.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// The hash of "abc", from the examples of FIPS 180-2.
constexpr char kHashOfAbc[] = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
constexpr char kHashOfNothing[] =
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

TEST(AccessFileTest, ReadsEveryKeyAndSkipsCommentsAndBlankLines) {
  ASSERT_OK_AND_ASSIGN(
      const std::vector<Grant> grants,
      ParseAccessFile(absl::StrCat(
          "\xEF\xBB\xBF# Who may call\r\n\r\n",
          "name=shop role=predict deny=feedback allow=samples rate=2.5 sha256=", kHashOfAbc, "\r\n",
          "  name=\"Zoë's CI\" role=operate certificate=\"CN=ci,O=a shop\"  # A comment\n")));
  ASSERT_EQ(grants.size(), 2);
  EXPECT_THAT(grants[0], testing::FieldsAre("shop", Role::kPredict, kHashOfAbc, "",
                                            /*feedback=*/false, /*previews=*/true,
                                            /*unreleased=*/false, /*samples=*/true, 2.5));
  EXPECT_THAT(grants[1], testing::FieldsAre("Zoë's CI", Role::kOperate, "", "CN=ci,O=a shop", true,
                                            true, false, false, 0));
}

TEST(AccessFileTest, OneWrongLineRefusesTheFileAndIsNamedByItsNumber) {
  const std::pair<std::string, std::string> cases[] = {
      {"name=a role=root certificate=a", "a role is"},
      {"name=a certificate=a", "needs name, role"},
      {"name=a role=admin", "either sha256 or certificate"},
      {absl::StrCat("name=a role=admin certificate=a sha256=", kHashOfAbc), "either sha256 or"},
      {"name=a role=admin sha256=abc", "64 hex digits"},
      {"name=a role=admin role=predict certificate=a", "role is there twice"},
      {"name=a role=admin certificate=\"a", "not closed"},
      {"name= role=admin certificate=a", "KEY=VALUE"},
      {"name=a role=admin certificate=a colour=red", "the keys are"},
      {"name=a role=admin certificate=a deny=feedback", "only with the role predict"},
      {"name=a role=predict certificate=a deny=samples", "deny takes"},
      {"name=a role=predict certificate=a allow=previews", "allow takes"},
      {"name=a role=predict certificate=a rate=0", "a rate is"},
      {"name=a role=predict certificate=a rate=nan", "a rate is"},
      {"name=" + std::string(201, 'a') + " role=admin certificate=a", "1 to 200 bytes"},
      {"name=a role=admin certificate=first", "an earlier line"},
  };
  for (const auto& [line, cause] : cases) {
    const auto grants = ParseAccessFile("name=first role=predict certificate=first\n\n" + line);
    EXPECT_THAT(grants, Fails(absl::StatusCode::kInvalidArgument, cause)) << line;
    EXPECT_THAT(grants.status().message(), testing::StartsWith("line 3: ")) << line;
  }
}

TEST(AccessFileTest, AnErrorNeverQuotesAPastedToken) {
  for (const char* line : {"noflip_secret", "name=a role=admin sha256=noflip_secret",
                           "name=noflip_secret role=admin certificate=a", "noflip_secret=1"}) {
    const absl::Status status = ParseAccessFile(line).status();
    EXPECT_FALSE(status.ok()) << line;
    EXPECT_THAT(status.message(), Not(HasSubstr("secret")));
  }
}

TEST(AccessFileTest, ATokenIsFoundByItsHashAndNeverByBeingEmpty) {
  const std::vector<Grant> grants = {
      {.certificate = "abc"}, {.sha256 = kHashOfAbc}, {.sha256 = kHashOfNothing}};
  EXPECT_EQ(FindByToken(grants, "abc"), &grants[1]);
  EXPECT_EQ(FindByToken(grants, "abd"), nullptr);
  EXPECT_EQ(FindByToken(grants, kHashOfAbc), nullptr);
  EXPECT_EQ(FindByToken(grants, ""), nullptr);
}

TEST(AccessFileTest, TheFirstLineWithAnyNameOfACertificateCounts) {
  using Names = std::vector<std::string>;
  const std::vector<Grant> grants = {
      {.sha256 = kHashOfAbc}, {.certificate = "ci.example"}, {.certificate = "ci"}};
  EXPECT_EQ(FindByCertificate(grants, Names{"ci", "ci.example"}), &grants[1]);
  EXPECT_EQ(FindByCertificate(grants, Names{"ci"}), &grants[2]);
  EXPECT_EQ(FindByCertificate(grants, Names{"c", ""}), nullptr);
}

TEST(AccessFileTest, AddTokenAppendsALineThatHoldsOnlyTheHash) {
  const ScratchFolder folder;
  const std::filesystem::path file = folder.path() / "access";
  std::ofstream(file) << "name=ci role=admin certificate=ci";  // It has no final newline.
  ASSERT_OK_AND_ASSIGN(const std::string token,
                       AddToken(file, {.name = "a \"b\" role=admin", .role = "predict"}));
  EXPECT_FALSE(AddToken(file, {.name = "c", .role = "admin", .deny = "feedback"}).ok());

  ASSERT_OK_AND_ASSIGN(const std::string text, ReadCredentialFile(file));
  EXPECT_THAT(text, Not(HasSubstr(token)));
  ASSERT_OK_AND_ASSIGN(const std::vector<Grant> grants, ParseAccessFile(text));
  ASSERT_EQ(grants.size(), 2);
  EXPECT_EQ(FindByToken(grants, token), &grants[1]);
  EXPECT_EQ(grants[1].name, "a \"b\" role=admin");
  EXPECT_EQ(grants[1].role, Role::kPredict);
}

}  // namespace
}  // namespace noflip
