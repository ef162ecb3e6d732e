"""Building and starting .NET's workloads."""

import hashlib
import os
import shutil
import struct

from harness import SOURCES, compile_dotnet, files_in_tmp, open_files, optional_runtime, runtime

# `make test-dotnet` sets this.
DOTNETS = [int(version) for version in os.environ.get("JITPROF_DOTNETS", "").split()]
BY_THE_USER = {"DOTNET_PerfMapEnabled": "1", "DOTNET_PerfMapStubGranularity": "2"}
CHURNS = ("dynamic", "emitted", "loaded")
# These are of Hot.cs.
HOT = r"^;dotnet;hot/\d+;"
CHAIN = r";P\.Work\(\)_\[j\];P\.Middle\(\)_\[j\];P\.Leaf\(int32\)_\[j\];"
RENAMED = (r";P\.Main\.lambda#\d+\.0\(\)_\[j\];P\.WorkAsync\(\)_\[j\];.*;P\.WorkAsync_\[j\];"
           r"P\.WorkAsync\.Begin\(\)_\[j\]")


def find_dotnet(name):
    return (optional_runtime if name.endswith("9") else runtime)(f"{name}/lib/dotnet/dotnet")


def with_aspnet(folder, version):
    """The SDK lacks ASP.NET Core, whose own package may bring a runtime with a dump that hangs."""
    sdk, root = find_dotnet(f"dotnet-sdk{version}"), folder / "root"
    web = find_dotnet(f"dotnet-aspnetcore{version}").parent / "shared/Microsoft.AspNetCore.App"
    (root / "shared").mkdir(parents=True)
    (root / "host").symlink_to(sdk.parent / "host")
    for framework in (sdk.parent / "shared/Microsoft.NETCore.App", web):
        (root / "shared" / framework.name).symlink_to(framework)
    return shutil.copy(sdk, root)


def build(folder, version, name, *options):
    """Returns the command that runs it."""
    sdk, is_web = find_dotnet(f"dotnet-sdk{version}"), name == "Shop"
    compile_dotnet(sdk, version, folder, name, "AspNetCore" if is_web else "NETCore", options)
    return [with_aspnet(folder, version) if is_web else sdk, f"{name}.dll"]


def churning_dotnet(folder, version, way):
    for name in ("gen_0", "gen_1", "gen_2") if way == "loaded" else ():
        build(folder, version, "Plugin", "-t:library", f"-d:{name}", f"-out:{name}.dll")
    return [*build(folder, version, "Churn"), way]


def write_large_source(path, copies):
    """Something for the compiler to work on."""
    header, body = (SOURCES / "Kinds.cs").read_text().split("namespace Kinds;")
    path.write_text(header + "".join(f"namespace K{i} {{{body}}}\n" for i in range(copies)))
    return path


def outputs(pid):
    """Its dumps and maps, open or on disk."""
    paths = open_files(pid) + [str(path) for path in files_in_tmp(pid)]
    return {path for path in paths if path.endswith(".dump") or f"perf-{pid}.map" in path}


def bundle(host, *assemblies):
    """As `dotnet publish` appends files to the host, and then their list, to which it points."""
    manifest = struct.pack("<IIiB2s5q", 6, 0, len(assemblies), 2, b"id", 0, 0, 0, 0, 0)
    for path in assemblies:
        host += bytes(-len(host) % 4096)
        manifest += struct.pack("<3qBB", len(host), path.stat().st_size, 0, 1, len(path.name))
        manifest += path.name.encode()
        host += path.read_bytes()
    mark = bytes.fromhex("8b1202b96a612038")
    return host.replace(bytes(8) + mark, struct.pack("<q", len(host)) + mark, 1) + manifest


def publish(folder, sdk, host):
    """Gives Hot.dll a runtime of its own: within a "singlefilehost", or beside an "apphost"."""
    for path in [*sdk.glob("shared/Microsoft.NETCore.App/*/*"), *sdk.glob("host/fxr/*/*")]:
        if path.suffix == ".dll" or (path.suffix == ".so" and host == "apphost"):
            (folder / path.name).symlink_to(path)
    template = next(sdk.glob(f"packs/*.Host.*/*/runtimes/*/native/{host}")).read_bytes()
    place = hashlib.sha256(b"foobar").hexdigest().encode()
    app = folder / "app"
    plain = template.replace(place, b"Hot.dll".ljust(len(place), b"\0"))
    inside = folder / "Hot.dll", folder / "System.Private.CoreLib.dll"
    app.write_bytes(plain if host == "apphost" else bundle(plain, *inside))
    app.chmod(0o755)
    (folder / "Hot.runtimeconfig.json").unlink()
    return app
