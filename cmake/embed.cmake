# Run with -P. Writes OUTPUT, which defines `noflip::FUNCTION()` as server/http/embedded.h declares
# it, with the names and contents of FILES.

set(entries "")
foreach(path ${FILES})
  file(READ ${path} hex HEX)
  file(SIZE ${path} size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  cmake_path(GET path FILENAME name)
  string(APPEND entries "      {\"${name}\", {\"${bytes}\", ${size}}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"server/http/embedded.h\"

const noflip::EmbeddedFiles& noflip::${FUNCTION}() {
  static const EmbeddedFiles files = {
${entries}  };
  return files;
}
")
