"""The reader of Ruby's calls, on Rubies that were started with no flags.

`make test-ruby` sets JITPROF_RUBIES, and then each test that takes `ruby` runs on each, for longer.
"""

import os
import re
import subprocess
from collections import Counter

import pytest

from harness import SOURCES, annotate, line_of, only_child, program, run, runtime
from pprof import Pprof
from ruby_chains import CART, DEEP, TRUNK, WAYS, chains, check_edges, check_exact
from shop import check_holder, check_reason, record_waits

pytestmark = pytest.mark.usefixtures("resting")
RUBIES = os.environ.get("JITPROF_RUBIES", "").split()
LONGER = 5 if RUBIES else 1
RATE = ("-F", 4999)
CHAINS = SOURCES / "chains.rb"


def ask(ruby, code):
    return subprocess.check_output([*ruby, "-e", code], text=True, stderr=subprocess.DEVNULL)


def find_library(ruby):
    """The file that holds the VM, which is the program itself in a static build."""
    maps = ask(ruby, "print File.read('/proc/self/maps')")
    return (re.search(r"/.*/libruby.*", maps) or re.search("/.*", maps))[0]


@pytest.fixture(params=RUBIES or ["system"])
def ruby(request, lab):
    """The start of a command. Debian's is stripped already, and any other runs from such a copy."""
    if request.param == "system":
        return [program("ruby"), "--disable-gems"]
    path = request.param if "/" in request.param else runtime(f"{request.param}/bin/ruby")
    library = find_library([path, "--disable-gems"])
    subprocess.run(["strip", "-o", lab.folder / "stripped", library], check=True)
    return ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"',
            lab.folder / "stripped", library, path, "--disable-gems"]


@pytest.fixture(params=["interpreter", "yjit"])
def jit(request, ruby):
    if request.param == "interpreter":
        return ruby
    if "+YJIT" not in ask([*ruby, "--yjit"], "print RUBY_DESCRIPTION"):
        pytest.skip("optional: this Ruby was built without YJIT")
    return [*ruby, "--yjit", "--yjit-exec-mem-size=16", "--yjit-call-threshold=2"]


def test_known_chains(lab, jit):
    profile = lab.profile(lab.start(*jit, CHAINS, *WAYS), 300 * LONGER, *RATE)
    check_exact(profile, *WAYS.values())
    assert profile.whole() >= 0.995 and profile.count("Secret") == 0


def test_native_frames_lie_between_the_calls(lab, jit):
    workload = lab.start(*jit, CHAINS, "iterated", "extension", "nested_c")
    profile = lab.profile(workload, 200 * LONGER, *RATE)
    natives = r"(?:[^;]*[^\]];|\[[^;]*\];)*?"
    extension = (rf";ruby_run_node;{natives}<main> chains.rb_\[j\];.*;StringIO#each_line_"
                 rf"\[j\];{natives}(\[stringio.so\]|strio_each);{natives}block in Ways.extension ")
    assert profile.share(extension, among="Ways.extension .*#spin ") >= 0.995
    assert profile.share(r";Enumerable#map_\[j\];[^;]*;.*;Range#each_\[j\];.*;rb_yield;",
                         among="Ways.iterated .*#spin ") >= 0.995
    # The function of Hash#inspect ends with a jump, and so has no frame.
    nested = (rf";Array#inspect_\[j\];{natives}rb_inspect;{natives}Hash#inspect_\[j\];{natives}"
              rf"rb_hash_foreach;{natives}Shop::Cart#inspect chains.rb_")
    assert profile.share(nested, among="Ways.nested_c .*#spin ") >= 0.95


def test_a_deep_chain(lab, jit):
    profile = lab.profile(lab.start(*jit, CHAINS, "deep"), 200 * LONGER)
    check_exact(profile, DEEP)


def test_a_thread_keeps_its_deep_native_stack(lab, ruby):
    profile = lab.profile(lab.start(*ruby, CHAINS, "deep_in_thread"), 200 * LONGER)
    level = "Ways.descend;Integer#upto;block in Ways.descend;"
    check_exact(profile, f"block in Ways.deep_in_thread;{level * 100}Ways.descend;")


def test_a_chain_that_is_too_deep_is_marked(lab):
    workload = lab.start(program("ruby"), CHAINS, "deep")
    profile = lab.profile(workload, 50, *RATE, "--max-depth", 200)
    assert profile.share(r"^;ruby;\[truncated\];", among="#spin ") == 1


def test_brief_calls_make_no_false_edge(lab, jit):
    profile = lab.profile(lab.start(*jit, SOURCES / "brief.rb"), 400 * LONGER, *RATE)
    check_edges(profile)


def test_threads_that_share_native_ones(lab, ruby):
    workload = lab.start(*ruby, CHAINS, "threads", env={"RUBY_MN_THREADS": "1"})
    check_exact(lab.profile(workload, 100 * LONGER, *RATE), WAYS["threads"])


def test_a_forked_worker(lab, jit):
    workload = lab.start(*jit, CHAINS, "classes", env={"FORKS": "1"})
    recording = lab.attach(only_child(workload.pid), *RATE)
    workload.work(60 * LONGER)
    forked = WAYS["classes"].replace("<main>;", "<main>;Kernel#fork;block in <main>;", 1)
    check_exact(recording.stop(), forked.replace("serve;block in", "serve;block (2 levels) in"))


def test_compaction_moves_no_name(lab, ruby):
    workload = lab.start(*ruby, CHAINS, "compacted")
    profile = lab.profile(workload, 400 * LONGER, *RATE)
    moving = "Ways.compacted;Integer#upto;block in Ways.compacted;Ways.classes;"
    check_exact(profile, f"{TRUNK}{moving}{CART}")
    inside = Counter({re.sub(r"GC\.\w+$", "GC", chain): count
                      for chain, count in chains(profile).items() if ";GC." in chain})
    named = inside[f"{TRUNK}Ways.compacted;GC"]
    print(f"while compacting: {named} of {inside.total()}")
    assert named > 100 and named >= 0.99 * inside.total()


def test_a_waiting_thread(lab, ruby):
    profile = lab.profile(lab.start(*ruby, CHAINS, "locked"), 200, "--wall")
    assert chains(profile)["block (2 levels) in Ways.locked;Thread::Mutex#synchronize"] >= 100


def test_lines(lab, jit):
    workload = lab.start(*jit, CHAINS, "classes", "evaluated", "long")
    profile = lab.profile(workload, 200 * LONGER, *RATE, "--lines")
    total, discount = (line_of("chains.rb", f"asks for the {it}") for it in ("total", "discount"))
    assert profile.share(rf"Cart.build [^;]*\(chains.rb:{total}\).*#price [^;]*:{discount}\)",
                         among="Ways.classes .*#spin ") == 1
    assert profile.share(r";eval in Ways.evaluated template.erb \(template.erb:7\)_",
                         among=";eval in .*#spin ") == 1
    assert profile.share(r";Ways.long long.rb \(long.rb:502\)_", among="Ways.long .*#spin ") == 1
    # Compiled code has no pc while it runs, so it gets no line. It may leave for the interpreter.
    profile = lab.profile(workload, 100 * LONGER, *RATE, "--lines", "--tiers")
    assert profile.count(r"#spin chains.rb \[compiled\] \([^;]*;$") == 0
    work = line_of("chains.rb", "# the work")
    loop = "|".join(map(str, range(work - 1, work + 3)))
    leaf = r"\[compiled\]" if "--yjit" in jit else rf"\[interpreted\] \(chains.rb:({loop})\)"
    assert profile.share(rf"#spin chains.rb {leaf}_", among=r"#spin [^;]*;$") >= 0.9


def test_the_listing_has_the_source(lab):
    listing = annotate(lab, lab.start(program("ruby"), CHAINS, "classes"), 100, *RATE)
    work = line_of("chains.rb", "# the work")
    assert re.search(rf"\d%.* chains.rb:{work} .* # the work", listing)


def test_gems_and_the_standard_library_are_libraries(lab):
    gem = lab.folder / "vendor/gems/tax-1.0/lib"
    gem.mkdir(parents=True)
    (gem / "tax.rb").write_text("require 'set'\ndef tax = Set.new(1..5000)\n")
    (lab.folder / "shop.rb").write_text(f"""require '{SOURCES / "control.rb"}'
        require '{gem}/tax'
        def checkout = tax
        serve {{ checkout }}""")
    workload = lab.start(program("ruby"), "shop.rb")
    lab.profile(workload, 100, *RATE, "-o", "out.pb.gz")
    roles = Pprof((lab.folder / "out.pb.gz").read_bytes()).roles
    assert [roles[name] for name in ("Object#checkout shop.rb", "Object#tax tax-1.0/lib/tax.rb",
                                     "Set#merge set.rb", "Range#each")] == [1, 2, 2, 3]


def test_a_ruby_that_a_program_loads_late(lab):
    subprocess.run(["cc", "-o", lab.folder / "editor", SOURCES / "loader.c"], check=True)
    workload = lab.start(lab.folder / "editor", find_library([program("ruby")]), CHAINS, "threads")
    check_exact(lab.profile(workload, 60, *RATE), WAYS["threads"])


def test_a_launch_adds_nothing(lab, ruby):
    script = f"p ENV.keys.grep(/RUBY/), RUBY_DESCRIPTION; ARGV << 'classes'; load '{CHAINS}'"
    profile = lab.launch(*ruby, "-e", script, feed="200\n")
    assert profile.stdout == subprocess.check_output([*ruby, "-e", script], input="1\n", text=True)
    assert profile.count(r"#discount chains.rb_.*;Object#spin ") > 100


def test_doctor(lab):
    result = run("doctor", "-p", lab.start(program("ruby"), CHAINS, "classes").pid)
    assert result.returncode == 0 and "Ruby; its names are read from its memory" in result.stdout


@pytest.mark.best_of_three
@pytest.mark.parametrize("work", ["computes", "sleeps"])
def test_the_holder_of_the_gvl_is_named(lab, ruby, work):
    profile = record_waits(lab, lab.start(*ruby, SOURCES / "shop.rb", work), 2)
    # Any Ruby that runs has the GVL, if only on its way to sleep.
    check_holder(profile, r"Shop\.lookup", "Shop.rebuild", r"Shop\.(lookup|browse)|block")
    check_reason(profile, r"Shop\.lookup", "gil")
    check_reason(profile, r"Shop\.audit", "timer")
    check_reason(profile, r"Shop\.report", "lock")
