import io
import tarfile

import pytest

from perftriage.core.lab.protocols import UnmeasurableError
from perftriage.core.lab.recipes.dotnet.core_root import assemble
from tests.support.build_cache import link, make_archive

RUNTIME = "runtime/net12.0-linux-Release-x64"
NATIVE = "native/net12.0-linux-Release-x64"
CORECLR = "coreclr/linux.x64.Release"
LEAST = {f"{RUNTIME}/System.dll": "library", f"{CORECLR}/corerun": "runner"}


def assembled(archive, kind="coreclr"):
    result = io.BytesIO()
    assemble(io.BytesIO(archive), kind, "x64", result, lambda: None)
    result.seek(0)
    with tarfile.open(fileobj=result) as root:
        assert not any(member.issym() for member in root)
        assert root.getmember("Core_Root/corerun").mode == 0o755
        return {
            m.name.removeprefix("Core_Root/"): root.extractfile(m).read().decode() for m in root
        }


def test_mono_takes_its_test_host_and_only_the_runner_from_coreclr():
    shared = "testhost/net12.0-linux-Release-x64/shared/Microsoft.NETCore.App"
    entries = {
        **LEAST,
        f"{CORECLR}/libcoreclr.so": "CoreCLR",
        f"{shared}/12.0.0/libcoreclr.so": "Mono",
    }
    assert assembled(make_archive(entries), "mono") == {
        "corerun": "runner",
        "libcoreclr.so": "Mono",
    }
    with pytest.raises(UnmeasurableError, match="2 versions"):
        assembled(make_archive({**entries, f"{shared}/11.0.0/libcoreclr.so": "old"}), "mono")


def test_later_folders_win_and_the_rest_is_left_out():
    entries = {
        f"./{CORECLR}/corerun": "runner",
        f"{CORECLR}/a": "coreclr",
        f"{NATIVE}/a": "native",
        f"{NATIVE}/b": "native",
        f"{RUNTIME}/b": "runtime",
        f"{RUNTIME}/IL/c": "runtime",
        "runtime/net9.0-linux-Release-x64/older": "",
        "coreclr/linux.arm64.Release/foreign": "",
    }
    expected = {"corerun": "runner", "a": "coreclr", "b": "native", "IL/c": "runtime"}
    assert assembled(make_archive(entries)) == expected


def test_links_within_the_archive_become_files():
    entries = {
        **LEAST,
        "elsewhere/real.so": "code",
        f"{NATIVE}/soft.so": link("../../elsewhere/real.so"),
        f"{NATIVE}/hard.so": link("elsewhere/real.so", tarfile.LNKTYPE),
        f"{NATIVE}/loop": link("loop"),
        f"{NATIVE}/pipe": link("", tarfile.FIFOTYPE),
    }
    files = assembled(make_archive(entries))
    assert files == {
        "System.dll": "library",
        "corerun": "runner",
        "soft.so": "code",
        "hard.so": "code",
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (f"{CORECLR}/../../../outside", "text"),
        ("/outside", "text"),
        (f"{CORECLR}/way", link("../../../outside")),
        (f"{CORECLR}/way", link("/outside")),
        (f"{CORECLR}/way", link("../outside", tarfile.LNKTYPE)),
    ],
)
def test_an_archive_that_leads_outside_is_refused(name, content):
    with pytest.raises(UnmeasurableError, match="leads outside its folder"):
        assembled(make_archive({**LEAST, name: content}))


@pytest.mark.parametrize(
    ("archive", "complaint"),
    [
        (b"<html>", "not a whole"),
        (make_archive(LEAST)[:-60], "not a whole"),
        (make_archive({f"{RUNTIME}/System.dll": ""}), "no coreclr/linux.x64.Release/corerun"),
        (make_archive({"transport/corerun": ""}), "no runtime/"),
    ],
    ids=["a page", "cut short", "no corerun", "another layout"],
)
def test_an_unusable_archive_says_what_it_lacks(archive, complaint):
    with pytest.raises(UnmeasurableError, match=complaint):
        assembled(archive)
