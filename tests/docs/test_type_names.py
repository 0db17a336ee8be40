"""Two types with one name link without a complaint, and then corrupt memory."""

import collections
import re

from programs import ROOT


def test_no_two_headers_of_the_server_define_one_type():
    headers = collections.defaultdict(list)
    for header in [*ROOT.glob("core/**/*.h"), *ROOT.glob("server/**/*.h")]:
        for name in re.findall(
            r"^(?:struct|class) (\w+)\b[^;:\n]*(?: : [^;\n]*)?\{", header.read_text(), re.M
        ):
            headers[name].append(header.relative_to(ROOT))
    assert "LoadedCheckpoint" in headers
    assert {name: found for name, found in headers.items() if len(found) > 1} == {}
