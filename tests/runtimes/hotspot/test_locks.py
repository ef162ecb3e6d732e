"""Why a JVM's threads wait, and who holds their locks. `make test-hotspot` tries each JDK."""

import re

import pytest

from harness import SOURCES, on_terminal
from jvm import DEBIANS, JDKS, compile_java, java_of
from shop import check_holder, check_reason, record_waits

pytestmark = [pytest.mark.optimised, pytest.mark.best_of_three]
matrix_only = pytest.mark.skipif(not JDKS, reason="optional: run make test-hotspot")
INSIDE = r"Shop\.(hold|lookup|lambda.*)|Shop\$\$Lambda\.run"
FOREVER = 10 ** 6


@pytest.fixture(params=JDKS or [25])
def version(request):
    return request.param


@pytest.fixture
def start_shop(lab, version):
    compile_java(lab.folder, *(SOURCES / "java").glob("*.java"))
    return lambda *arguments: lab.start(java_of(version), "-Xmx32m", *arguments)


def check_shop(lab, shop):
    profile = record_waits(lab, shop, 1.5)
    check_holder(profile, r"Shop\.lookup", "Shop.rebuild", INSIDE)
    check_holder(profile, r"Shop\.report", "Shop.audit")
    check_reason(profile, r"Shop\.lookup", "lock")
    check_reason(profile, r"Shop\.audit", "timer")
    check_reason(profile, r".*\.ThreadPoolExecutor\.runWorker", "idle")
    check_reason(profile, r".*\.Reference\$ReferenceHandler\.run", "idle")


@pytest.mark.parametrize("kind, work", [
    ("monitor", "computes"), ("monitor", "sleeps"), ("reentrant", "allocates"),
    ("reentrant", "sleeps"),
    *(pytest.param(*case, marks=matrix_only) for case in (
        ("monitor", "allocates"), ("reentrant", "computes"), ("write", "computes"))),
])
def test_the_holder_of_a_lock_is_named(lab, start_shop, kind, work):
    check_shop(lab, start_shop("Shop", kind, work, 200))


@pytest.mark.parametrize("version", JDKS or [DEBIANS, 25])
def test_a_monitor_that_has_only_ever_had_one_owner(lab, start_shop):
    """Its owner is then an address on a stack, or is anonymous."""
    check_shop(lab, start_shop("Shop", "monitor", "sleeps", FOREVER))


@matrix_only
@pytest.mark.parametrize("kind", ["monitor", "reentrant"])
@pytest.mark.parametrize("flags, first, last", [
    ("-XX:+UseG1GC", 8, 99),
    ("-XX:+UseParallelGC -XX:-UseCompressedOops -Xint", 8, 99),
    ("-XX:+UseShenandoahGC", 17, 99),
    ("-XX:+UseG1GC -XX:+UseCompactObjectHeaders", 25, 99),
    ("-XX:+UseG1GC -XX:LockingMode=1", 23, 25),
])
def test_other_heaps_and_locks(lab, start_shop, version, kind, flags, first, last):
    if not first <= version <= last:
        pytest.skip(f"optional: JDK {version} has no {flags}")
    check_shop(lab, start_shop(*flags.split(), "Shop", kind, "allocates", 200))


@matrix_only
@pytest.mark.parametrize("version", [v for v in JDKS if v >= 17])
@pytest.mark.parametrize("kind", ["monitor", "reentrant"])
def test_zgc_between_its_collections(lab, start_shop, kind):
    check_shop(lab, start_shop("-XX:+UseZGC", "-Xmx512m", "Shop", kind, "computes", 200))


def test_the_table_says_where_a_lock_is_held(lab, start_shop):
    shop = start_shop("Shop", "reentrant", "sleeps", 200)
    with on_terminal() as (terminal, screen):
        recording = lab.attach(shop.pid, "--wall", "-F", 99, "-d", 1, stdout=terminal)
        assert recording.process.wait() == 0
    print(*screen, sep="\n")
    assert re.search(r"Shop\.lookup +{lock \d+%, held in Shop\.rebuild[;}]", "\n".join(screen))
