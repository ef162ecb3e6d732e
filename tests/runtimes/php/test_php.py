"""The reader of PHP's call chain, on PHPs that were started with no flags.

`make test-php` sets JITPROF_PHPS, and then each test that takes `php` runs on each, for longer.
"""

import os
import platform
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from fpm import Fpm
from harness import (ROOT, SHARED_SOURCES, SOURCES, annotate, lack, line_of, only_child, program,
                     run, runtime)

pytestmark = pytest.mark.usefixtures("resting")
PHPS = os.environ.get("JITPROF_PHPS", "").split()
LONGER = 6 if PHPS else 1
RATE = ("-F", 4999)
CHAINS = SOURCES / "chains.php"
OPCACHE = ["-dopcache.enable_cli=1", "-dopcache.file_update_protection=0"]
TRACING = [*OPCACHE, "-dopcache.jit_buffer_size=32M", "-dopcache.jit=tracing"]
# From the root to where chains.php's functions part.
TRUNK = "{main} serve {closure} "
CALLS = {
    "{main}": "serve",
    "serve": "{closure} cpuSeconds stream_select fgets",
    "cpuSeconds": "getrusage",
    "{closure}": "array_slice brief",
    "brief": "usort compare front source pull fail fibers Generator::valid Generator::next",
    "usort": "compare",
    "front": "relay",
    "relay": "source",
    "pull": "Generator::next",
    "Generator::next": "source",
    "Generator::valid": "source",
    "fail": "Exception::__construct",
    "fibers": "Fiber::__construct Fiber::start Fiber::resume Fiber::isTerminated",
    "Fiber::start": "task",
    "Fiber::resume": "task",
    "task": "spin Fiber::suspend",
    "source": "spin",
    "compare": "spin",
}


@pytest.fixture(params=PHPS or ["system"])
def php(request):
    if request.param == "system":
        return program("php")
    return request.param if "/" in request.param else runtime(f"{request.param}/bin/php")


def ask(php, code):
    return subprocess.check_output([php, "-r", code], text=True)


def with_jit(php, mode):
    if mode == "off":
        return [php]
    if not ask(php, "echo extension_loaded('Zend OPcache');"):
        pytest.skip(f"optional: {php} has no opcache")
    return [php, *OPCACHE, "-dopcache.jit_buffer_size=32M", f"-dopcache.jit={mode}"]


def only_in_matrix():
    if not PHPS:
        pytest.skip("optional: run make test-php")


def chains(profile):
    """Counts the samples by their PHP frames' bare names."""
    found = Counter()
    for frames, count in profile.stacks:
        names = [re.sub(r"^Shop\\|( .*)?_\[j\]$", "", frame) for frame in frames
                 if frame.endswith("_[j]") or frame == "[truncated]"]
        found[" ".join(names)] += count
    return found


def exact_share(profile, among, *expected):
    """Of the samples whose chain matches `among`, those with one of the expected ones."""
    found = {chain: count for chain, count in chains(profile).items() if re.search(among, chain)}
    assert sum(found.values()) >= 100, profile
    return sum(found.get(chain, 0) for chain in expected) / sum(found.values())


@pytest.mark.parametrize("jit", ["off", "tracing", "function"])
def test_known_chains(lab, php, jit):
    workload = lab.start(*with_jit(php, jit), CHAINS, "callbacks", "generators", "fibers")
    profile = lab.profile(workload, 250 * LONGER, *RATE)
    exact = exact_share(
        profile, "spin$",
        TRUNK + "callbacks Basket::total array_map Basket::{closure} Basket::price spin",
        TRUNK + "generators front relay source spin",
        TRUNK + "fibers Fiber::start task spin", TRUNK + "fibers Fiber::resume task spin")
    print(f"exact: {exact:.2%} of {profile.count('spin')}")
    assert exact >= 0.995 and profile.share(r"\\spin ") >= 0.8 and profile.whole() >= 0.995
    total = line_of("chains.php", "function total")
    merged = (rf";_start;.*;zend_execute;{{main}} chains.php:1_\[j\];.*;Shop\\Basket::total "
              rf"chains.php:{total}_\[j\];array_map_\[j\];.*;zend_call_function;Shop\\Basket::{{cl")
    assert profile.share(merged, among="Basket::price") >= 0.995


def test_a_deep_chain(lab, php):
    profile = lab.profile(lab.start(php, CHAINS, "deep"), 300 * LONGER)
    exact = exact_share(profile, "spin$", TRUNK + "deep " + "down across " * 450 + "down spin")
    print(f"exact: {exact:.2%} of {profile.count('spin')}")
    assert exact >= 0.995


def test_a_chain_that_is_too_deep_is_marked(lab):
    workload = lab.start(program("php"), CHAINS, "deep")
    profile = lab.profile(workload, 50, *RATE, "--max-depth", 200)
    assert profile.share(r"^;php;\[truncated\];", among=r"\\spin ") == 1


@pytest.mark.parametrize("jit", ["off", "tracing"])
def test_brief_calls_make_no_false_edge(lab, php, jit):
    profile = lab.profile(lab.start(*with_jit(php, jit), CHAINS, "brief"), 700 * LONGER, *RATE)
    false = Counter()
    for chain, count in chains(profile).items():
        names = chain.split()
        assert names[:1] in (["{main}"], ["[truncated]"]), chain
        for caller, callee in zip(names, names[1:]):
            if caller != "[truncated]" and callee not in CALLS.get(caller, "").split():
                false[caller, callee] += count
    print(f"{profile.total} samples, {profile.whole():.2%} whole")
    assert not false and profile.whole() >= 0.99


@pytest.mark.busy
def test_functions_that_are_freed_at_once(lab, php):
    # PHP 8.5 keeps some memory for each evaluation, so a fast machine would reach the limit.
    workload = lab.start(php, "-dmemory_limit=-1", CHAINS, "shortLived")
    profile = lab.profile(workload, 400 * LONGER, *RATE)
    right = r"code:1_\[j\];Shop\\odd |code:2_\[j\];Shop\\even "
    print(f"right: {profile.count(right)} of {profile.count(r';Shop.(odd|even) ')}")
    assert profile.share(right, among=r";Shop\\(odd|even) ") == 1


def test_a_regular_expression_keeps_its_callers(lab, php):
    profile = lab.profile(lab.start(php, CHAINS, "patterns"), 200 * LONGER, *RATE)
    assert profile.share(r";\{main\} .*;Shop\\patterns ", among=r";\[unknown\];$") == 1


def test_lines_and_source(lab, php):
    workload = lab.start(php, CHAINS, "callbacks")
    hot, call = (line_of("chains.php", text) for text in ("the hot line", "call from price"))
    listing = annotate(lab, workload, 100, *RATE)
    # How the line's time divides between its own column and its calls' depends on the processor.
    columns = re.search(rf"(.*) chains.php:{hot} .* // the hot line", listing)[1]
    assert sum(map(float, columns.replace("%", "").split())) > 60
    profile = lab.profile(workload, 100, *RATE, "--lines")
    assert profile.share(rf"::price [^;]*\(chains.php:{call}\)", among=r"\\spin ") == 1
    assert profile.share(rf"\\spin [^;]*\(chains.php:{hot}\)", among=r"\\spin ") > 0.6


def test_compiled_code_has_a_tier_and_with_a_dump_its_instructions(lab):
    command = [*with_jit(program("php"), "function"), "-dopcache.jit_debug=32"]
    workload = lab.start(*command, CHAINS, "callbacks")
    listing = annotate(lab, workload, 200, "--symbol", "spin")
    assert re.search(r"(?s)== Shop\\spin chains.php:\d+\nfunction, \d+ bytes at .*\bimul\b",
                     listing)


def test_a_forked_worker(lab):
    workload = lab.start(program("php"), SOURCES / "hot.php", "fork")
    recording = lab.attach(only_child(workload.pid), *RATE)
    workload.work(50)
    assert exact_share(recording.stop(), "leaf$", "{main} serve middle leaf") == 1


def test_a_launch_changes_nothing(lab, php):
    script = f"""echo json_encode([getenv('PHP_INI_SCAN_DIR'), ini_get_all()]);
                 $argv = ['', 'callbacks']; require '{CHAINS}';"""
    profile = lab.launch(php, "-r", script, feed="200\n")
    assert profile.stdout == subprocess.check_output([php, "-r", script], input="1\n", text=True)
    assert profile.count(r"::price chains.php:\d+_\[j\];Shop\\spin ") > 100


def test_doctor(lab):
    result = run("doctor", "-p", lab.start(program("php"), CHAINS, "callbacks").pid)
    assert result.returncode == 0 and "PHP; its names are read from its memory" in result.stdout


@pytest.mark.parametrize("kind, words", [("future", "module API 20990101, which this jitprof"),
                                         ("thread-safe", "a thread-safe (ZTS) build")])
def test_a_php_that_is_not_known_is_refused(lab, kind, words):
    """A stand-in, with what the reader looks for, and a last segment such as patchelf adds."""
    (lab.folder / "php.c").write_text(
        f"""#include "control.h"
        char executor_globals{'_id' * (kind == 'thread-safe')}[2 << 20] = {{ 1 }};
        _Alignas(8) unsigned module_entry[] = {{ 168, 20990101 }};
        __attribute__((section(".late"))) char late = 1;
        void execute_ex(void) {{}}
        int main(void) {{ say("ready"); return getchar(); }}""")
    subprocess.run(["cc", "-rdynamic", "-Wl,--section-start=.late=0x1000000",
                    f"-I{SHARED_SOURCES}", "-o", "php", "php.c"], cwd=lab.folder, check=True)
    assert words in lab.attach(lab.start(lab.folder / "php").pid).stop().messages


def fpm_program(php):
    real = Path(php).resolve()
    fpm = real.parents[1] / "sbin" / real.name.replace("php", "php-fpm")
    if PHPS and not fpm.exists():
        pytest.skip(f"optional: there is no {fpm}")
    return fpm if fpm.exists() else lack("the Debian package php-fpm")


def start_shop(lab, php, settings):
    """Each worker is soon replaced by a fork that has touched none of opcache's memory."""
    if not Path("/usr/share/php/Twig").exists():
        lack("the Debian package php-twig")
    return (Fpm(lab, [fpm_program(php), *settings], requests=10),
            shutil.copy(SOURCES / "shop.php", lab.folder))


@pytest.mark.parametrize("settings, requests", [(["-dopcache.enable=0"], 120), (TRACING, 240)],
                         ids=["plain", "jit"])
def test_fpm_running_twig(lab, php, settings, requests):
    fpm, script = start_shop(lab, php, settings)
    recording = lab.attach(fpm.pid, *RATE)
    for _ in range(requests * LONGER):
        assert "<title>All Items</title>" in fpm.get(script)
    profile = recording.stop()
    page = (r";\{main\} shop.php:1_\[j\];Catalogue::show shop.php:\d+_\[j\];"
            r"Twig\\Environment::render Environment.php:\d+_\[j\];")
    unknown = r"_\[j\];\[unknown\];[^;]*_\[j\];"
    print(profile.messages, profile.count(unknown), "samples with an unknown call")
    assert profile.share(page, among=r";Twig\\(Template|Parser)::") >= 0.995
    assert profile.count(r"__TwigTemplate_\w+::block_body .*;twig_escape_filter ") > 10
    assert profile.whole() >= 0.99 and profile.share(unknown) <= 0.005


def test_workers_that_have_exited_are_unwound_through_the_jits_stubs(lab, php):
    fpm, script = start_shop(lab, php, TRACING)
    recording = lab.attach(fpm.pid, *RATE)
    os.kill(recording.pid, signal.SIGSTOP)
    for _ in range(60):
        fpm.get(script)
    os.kill(recording.pid, signal.SIGCONT)
    assert recording.stop().whole(among=r";\{main\} ") >= 0.995


def test_requests_that_reuse_memory(lab, php):
    """With no opcache, two scripts that differ only in their names have the same addresses."""
    fpm = Fpm(lab, [fpm_program(php), "-dopcache.enable=0"], requests=20)
    for name in "abc":
        (lab.folder / f"{name}.php").write_text(
            f"""<?php class C{name} {{ function m{name}() {{ for ($i = 0; $i < 50000; $i++); }} }}
            (new C{name})->m{name}();""")
    recording = lab.attach(fpm.pid, *RATE)
    for name in "abc" * 200 * LONGER:
        fpm.get(lab.folder / f"{name}.php")
    right = r";\{main\} (.).php:1_\[j\];C\1::m\1 \1.php:1_\[j\];"
    assert recording.stop().share(right, among=r";C.::m. ") == 1


def test_a_shared_build_in_a_program_of_another_name(lab):
    only_in_matrix()
    library = next(Path("/usr/lib").glob("libphp?.?.so"), None) or lack("libphp-embed")
    (lab.folder / "host.c").write_text(
        f"""int php_embed_init(int, char **), zend_eval_string(const char *, void *, const char *);
        int main(int argc, char **argv) {{
            php_embed_init(argc, argv);
            return zend_eval_string("define('STDIN', fopen('php://stdin', 'r'));"
                                    "$argv = ['', 'generators']; require '{CHAINS}';", 0, "host");
        }}""")
    subprocess.run(["cc", "-o", "host", "host.c", library], cwd=lab.folder, check=True)
    profile = lab.profile(lab.start(lab.folder / "host"), 500)
    chain = "{main} " + TRUNK + "generators front relay source spin"
    assert exact_share(profile, "spin$", chain) == 1


def place(struct, member, base="0"):
    return f"offsetof({struct}, {member}) - {base}"


def alike(ours, theirs, base="0", **members):
    return {place(f"struct {ours}", our): place(theirs, their, base)
            for our, their in members.items()}


LAYOUT = {
    **alike("php_executor", "zend_executor_globals", "layout->executor", stack_top="vm_stack_top",
            stack_end="vm_stack_end", current_call="current_execute_data"),
    **alike("php_call", "zend_execute_data", opline="opline", function="func", object="This.value",
            info="This.u1.type_info", caller="prev_execute_data"),
    **alike("php_function_head", "zend_function", type="type", name="common.function_name",
            scope="common.scope"),
    **alike("php_function_source", "zend_op_array", "layout->source", file="filename",
            first_line="line_start", last_line="line_end"),
    "layout->opcode_count": place("zend_op_array", "last"),
    "layout->opcodes": place("zend_op_array", "opcodes"),
    "layout->source + sizeof(struct php_function_source) <= PHP_FUNCTION_BYTES": "1",
    "sizeof(zend_op_array) >= PHP_FUNCTION_BYTES": "1",
    "PHP_STRING_TEXT": place("zend_string", "val"),
    "PHP_CLASS_NAME": place("zend_class_entry", "name"),
    "PHP_OPLINE_SIZE": "sizeof(zend_op)",
    "PHP_OPLINE_LINE": place("zend_op", "lineno"),
    "PHP_GENERATOR_CALL": place("zend_generator", "execute_data"),
    "PHP_GENERATOR_DELEGATE": place("zend_generator", "node.parent"),
    "PHP_TYPE_OBJECT": "IS_OBJECT",
    **{f"PHP_{name}": f"ZEND_{name}" for name in (
        "CALL_TOP", "CALL_GENERATOR", "INTERNAL_FUNCTION", "USER_FUNCTION", "EVAL_CODE")},
}


def test_the_layout_is_that_of_the_headers(folder, php):
    only_in_matrix()
    top = Path(php).resolve().parents[1] / "include/php"
    headers = next(top.glob("**/main/php.h"), None) or lack(f"PHP's headers in {top}")
    checks = "".join(f"assert(({ours}) == ({theirs}));\n" for ours, theirs in LAYOUT.items())
    (folder / "check.c").write_text(
        f"""#include <php.h>
        #include <zend_generators.h>
        #undef NDEBUG
        #include <assert.h>
        #include <linux/types.h>
        #include "runtimes/php/layout.h"
        int main(void) {{
            const struct php_layout *layout = php_layout_of_version(PHP_MINOR_VERSION - 1);
            assert(layout->module_api == ZEND_MODULE_API_NO);
            {checks}
        }}""")
    machine = platform.machine().replace("aarch64", "arm64")
    folders = [*(headers.parents[1] / name for name in (".", "main", "Zend", "TSRM")),
               ROOT / "user", ROOT / "bpf", ROOT / "user/arch" / machine,
               ROOT / "bpf/runtimes" / machine]
    subprocess.run(["cc", "-D_GNU_SOURCE", *(f"-I{path}" for path in folders), "check.c",
                    ROOT / "user/runtimes/php/layout.c"], cwd=folder, check=True)
    subprocess.run(folder / "a.out", check=True)
