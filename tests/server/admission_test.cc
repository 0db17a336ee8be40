#include "server/auth/admission.h"

#include <gmock/gmock.h>

#include "core/base/atomic_file.h"
#include "core/base/hash.h"
#include "google/protobuf/descriptor.h"
#include "server/auth/method_rules.h"
#include "tests/server/wait_until.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using enum absl::StatusCode;

constexpr char kPredict[] = "noflip.v1.InferenceService/Predict";
constexpr char kFeedback[] = "noflip.v1.InferenceService/SendFeedback";
constexpr char kRetune[] = "noflip.v1.ModelService/Retune";
constexpr char kExport[] = "noflip.v1.ModelService/ExportBlend";

// A line of an access file for a caller whose token is its name.
std::string Line(const std::string& name, std::string_view rest) {
  return absl::StrCat("name=", name, " sha256=", Sha256Hex(name), " ", rest, "\n");
}

CallerCredentials Token(const std::string& token) { return {.authorization = "Bearer " + token}; }

CallerCredentials Certificate(const std::string& name) {
  return {.certificate_names = {name}, .has_certificate = true};
}

// Every RPC of the API, read from the proto files so that a new service cannot be missed.
std::vector<std::string> MethodsInProtos() {
  std::vector<std::string> methods;
  for (const char* folder : {"/proto/noflip", "/proto/inference"}) {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(NOFLIP_SOURCE_DIR + std::string(folder))) {
      if (entry.path().extension() != ".proto") continue;
      const std::string name = entry.path().lexically_relative(NOFLIP_SOURCE_DIR "/proto");
      const auto* file = google::protobuf::DescriptorPool::generated_pool()->FindFileByName(name);
      EXPECT_NE(file, nullptr) << name;
      for (int s = 0; file != nullptr && s < file->service_count(); ++s) {
        for (int m = 0; m < file->service(s)->method_count(); ++m) {
          methods.push_back(absl::StrCat(file->service(s)->full_name(), "/",
                                         file->service(s)->method(m)->name()));
        }
      }
    }
  }
  return methods;
}

class AdmissionTest : public testing::Test {
 protected:
  void Write(const std::string& text) { ASSERT_OK(WriteFileAtomically(file_, text, 0600)); }
  void Open(const std::string& text) {
    Write(text);
    admission_ = *AdmissionController::Open(file_, [this] { return authorities_refused_; });
  }
  absl::StatusOr<Grant> Admit(std::string_view method, const CallerCredentials& credentials) {
    ASSIGN_OR_RETURN(const AdmittedCall call, admission_->Admit(method, credentials));
    return call.caller;
  }

  const ScratchFolder folder_;
  const std::filesystem::path file_ = folder_.path() / "access";
  bool authorities_refused_ = false;
  std::unique_ptr<AdmissionController> admission_;
};

TEST_F(AdmissionTest, EveryRpcHasARuleWithTheRoleThatItsNameImplies) {
  Open(Line("app", "role=predict") + Line("ops", "role=operate") + Line("root", "role=admin"));
  const std::vector<std::string> methods = MethodsInProtos();
  ASSERT_THAT(methods, testing::IsSupersetOf<std::string>({kPredict, kRetune}));
  for (const std::string& method : methods) {
    SCOPED_TRACE(method);
    ASSERT_NE(FindMethodRule(method), nullptr);
    const std::string name = method.substr(method.find('/') + 1);
    const bool for_applications = method.find("InferenceService/") != method.npos;
    const bool for_admins = (name.starts_with("Delete") && name != "DeletePin") ||
                            name == "UpdateModel" || name == "RestoreModel" ||
                            name == "ForgetTexts";
    EXPECT_EQ(Admit(method, {}).status().code(), kUnauthenticated);
    EXPECT_EQ(Admit(method, Token("app")).status().code(),
              for_applications ? kOk : kPermissionDenied);
    EXPECT_EQ(Admit(method, Token("ops")).status().code(), for_admins ? kPermissionDenied : kOk);
    EXPECT_OK(Admit(method, Token("root")));
  }
  EXPECT_THAT(Admit("noflip.v1.ModelService/New", Token("root")),
              Fails(kPermissionDenied, "no role"));
}

TEST_F(AdmissionTest, WithoutAFileOnlyACertificateLowersTheRole) {
  admission_ = *AdmissionController::Open({}, nullptr);
  ASSERT_OK_AND_ASSIGN(Grant caller, Admit(kRetune, {.claimed_name = std::string(300, 'a')}));
  EXPECT_EQ(caller.role, Role::kAdmin);
  EXPECT_THAT(caller.name, testing::StartsWith("aaa"));
  EXPECT_LT(caller.name.size(), 210);

  CallerCredentials shop = Certificate("shop");
  shop.claimed_name = "root";
  ASSERT_OK_AND_ASSIGN(caller, Admit(kPredict, shop));
  EXPECT_EQ(caller.name, "shop");
  EXPECT_THAT(Admit(kRetune, shop), Fails(kPermissionDenied, "needs the role operate"));
  EXPECT_THAT(Admit(kRetune, {.has_certificate = true}), Fails(kPermissionDenied, "predict"));
}

TEST_F(AdmissionTest, ATokenComesAsABearerTokenAndNamesItsCaller) {
  Open(Line("ops", "role=operate"));
  ASSERT_OK_AND_ASSIGN(const Grant caller,
                       Admit(kRetune, {.authorization = "bearer  ops ", .claimed_name = "root"}));
  EXPECT_EQ(caller.name, "ops");
  EXPECT_THAT(Admit(kRetune, {.authorization = "ops"}), Fails(kUnauthenticated, "Bearer TOKEN"));
  EXPECT_THAT(Admit(kRetune, Token("op")), Fails(kUnauthenticated, "does not know"));
  EXPECT_THAT(Admit(kRetune, {.claimed_name = "ops"}), Fails(kUnauthenticated, "needs a token"));
}

TEST_F(AdmissionTest, ATokenDecidesBeforeACertificateEvenIfItIsWrong) {
  Open(Line("app", "role=predict") + "name=ci role=operate certificate=bot\n");
  CallerCredentials both = Certificate("bot");
  ASSERT_OK_AND_ASSIGN(const Grant caller, Admit(kRetune, both));
  EXPECT_EQ(caller.name, "ci");
  both.authorization = "Bearer app";
  EXPECT_THAT(Admit(kRetune, both), Fails(kPermissionDenied, "app"));
  both.authorization = "Bearer wrong";
  EXPECT_THAT(Admit(kRetune, both), Fails(kUnauthenticated, "does not know"));
  EXPECT_THAT(Admit(kPredict, Certificate("ci")), Fails(kUnauthenticated, "no line"));
}

TEST_F(AdmissionTest, DenyStopsFeedbackAndTheOtherSwitchesReachTheHandler) {
  Open(Line("plain", "role=predict") +
       Line("odd", "role=predict deny=feedback,previews allow=unreleased,samples"));
  EXPECT_THAT(Admit(kFeedback, Token("odd")), Fails(kPermissionDenied, "deny=feedback"));
  ASSERT_OK_AND_ASSIGN(const Grant odd, Admit(kPredict, Token("odd")));
  EXPECT_TRUE(!odd.previews && odd.unreleased && odd.samples);
  ASSERT_OK_AND_ASSIGN(const Grant plain, Admit(kFeedback, Token("plain")));
  EXPECT_TRUE(plain.previews && !plain.unreleased && !plain.samples);
}

TEST_F(AdmissionTest, ARateIsSharedByTheLinesOfANameAndSpentOnlyByAllowedCalls) {
  // At this rate, the second call is due after 1,000 seconds.
  Open(Line("a", "role=predict rate=0.001") + Line("b", "role=predict rate=0.001") +
       "name=a role=predict rate=0.001 certificate=a\n");
  EXPECT_EQ(Admit(kRetune, Token("a")).status().code(), kPermissionDenied);
  EXPECT_OK(Admit(kPredict, Token("a")));
  EXPECT_THAT(Admit(kPredict, Token("a")), Fails(kResourceExhausted, "past its rate of 0.001"));
  EXPECT_THAT(Admit(kPredict, Certificate("a")), Fails(kResourceExhausted, "past its rate"));
  EXPECT_OK(Admit(kPredict, Token("b")));
}

TEST_F(AdmissionTest, ARateAllowsASecondsWorthAtOnceAndThenRefills) {
  Open(Line("a", "role=predict rate=5"));
  for (int call = 0; call < 5; ++call) EXPECT_OK(Admit(kPredict, Token("a")));
  EXPECT_TRUE(WaitUntil([&] { return !Admit(kPredict, Token("a")).ok(); }));
  EXPECT_TRUE(WaitUntil([&] { return Admit(kPredict, Token("a")).ok(); }));
}

TEST_F(AdmissionTest, AKindAtItsLimitLeavesTheOtherKindsAlone) {
  Open(Line("ops", "role=operate"));
  std::vector<AdmittedCall> exports(4);
  for (AdmittedCall& call : exports) {
    ASSERT_OK_AND_ASSIGN(call, admission_->Admit(kExport, Token("ops")));
  }
  EXPECT_THAT(Admit(kExport, Token("ops")), Fails(kResourceExhausted, "export calls"));
  EXPECT_OK(Admit(kRetune, Token("ops")));
  exports.pop_back();
  EXPECT_OK(Admit(kExport, Token("ops")));
}

TEST_F(AdmissionTest, ARefusedReloadLeavesOnlyPredictionsFromReleasedWeights) {
  const std::string app = Line("app", "role=predict allow=unreleased");
  Open(app + Line("root", "role=admin"));
  Write(app + Line("new", "role=admin") + "a typing error\n");
  ASSERT_TRUE(WaitUntil([&] { return !admission_->file_in_effect(); }));
  EXPECT_THAT(Admit(kRetune, Token("root")), Fails(kPermissionDenied, "was refused"));
  EXPECT_THAT(Admit(kFeedback, Token("app")), Fails(kPermissionDenied, "was refused"));
  EXPECT_EQ(Admit(kPredict, Token("new")).status().code(), kUnauthenticated);
  for (const char* name : {"app", "root"}) {
    ASSERT_OK_AND_ASSIGN(const Grant caller, Admit(kPredict, Token(name)));
    EXPECT_EQ(caller.role, Role::kPredict);
    EXPECT_FALSE(caller.unreleased);
  }

  Write(app + Line("new", "role=admin"));
  ASSERT_TRUE(WaitUntil([&] { return admission_->file_in_effect(); }));
  EXPECT_OK(Admit(kRetune, Token("new")));
  EXPECT_EQ(Admit(kPredict, Token("root")).status().code(), kUnauthenticated);
}

TEST_F(AdmissionTest, RefusedAuthoritiesOrAMissingFileLeaveOnlyPredictionsToo) {
  Open(Line("root", "role=admin"));
  authorities_refused_ = true;
  EXPECT_THAT(Admit(kRetune, Token("root")), Fails(kPermissionDenied, "was refused"));
  EXPECT_OK(Admit(kPredict, Token("root")));
  authorities_refused_ = false;
  EXPECT_OK(Admit(kRetune, Token("root")));

  std::filesystem::remove(file_);
  ASSERT_TRUE(WaitUntil([&] { return !admission_->file_in_effect(); }));
  EXPECT_THAT(Admit(kRetune, Token("root")), Fails(kPermissionDenied, "was refused"));
  EXPECT_EQ(Admit(kPredict, {}).status().code(), kUnauthenticated);
}

TEST_F(AdmissionTest, AWrongFileStopsTheStartAndAnEmptyOneAdmitsNobody) {
  Write("wrong\n");
  EXPECT_THAT(AdmissionController::Open(file_, nullptr), Fails(kInvalidArgument, "line 1"));
  Open("");
  EXPECT_EQ(Admit(kPredict, {}).status().code(), kUnauthenticated);
}

}  // namespace
}  // namespace noflip
