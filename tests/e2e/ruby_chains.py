"""What the Ruby workloads are known to do."""

import re
from collections import Counter

from harness import check_right

TRUNK = "<main>;Object#serve;block in <main>;Object#step;"
CART = ("Shop::Cart.build;Shop::Cart#total;Integer#upto;block in Shop::Cart#total;"
        "Shop::Priced#price;Shop::Cart#discount;Integer#upto;block in Shop::Cart#discount;")
# The callers of spin, for each of chains.rb's ways.
WAYS = {
    "classes": f"{TRUNK}Ways.classes;{CART}",
    "names": f"{TRUNK}Ways.names;nameless;Shop::Late#価格;",
    "nested_c": f"{TRUNK}Ways.nested_c;Array#inspect;Hash#inspect;Shop::Cart#inspect;",
    "iterated": f"{TRUNK}Ways.iterated;Enumerable#map;Range#each;block in Ways.iterated;",
    "extension": f"{TRUNK}Ways.extension;StringIO#each_line;block in Ways.extension;",
    "evaluated": f"{TRUNK}Ways.evaluated;Kernel#eval;eval in Ways.evaluated;",
    "rescued": f"{TRUNK}Ways.rescued;rescue in Ways.rescued;",
    "threads": "block (2 levels) in Ways.threads;Integer#upto;block (3 levels) in Ways.threads;",
    "fibers": "block in Ways.fibers;",
}
# Of brief.rb. An operator is a call too, where Ruby has no shorter way.
CALLS = {
    "<main>": "serve",
    "serve": "block in <main>,cpu_seconds,IO.select,IO#gets,IO#puts,Kernel#puts,String#to_i,[]",
    "cpu_seconds": "Process.clock_gettime",
    "block in <main>": "step,Fiber.yield,left_leaf",
    "step": "left,right,seldom",
    "left": "left_leaf,yielder,Array#each,Array#reverse_each",
    "yielder": "block in left",
    "Array#each": "block in left",
    "Array#reverse_each": "block in left",
    "block in left": "left_leaf",
    "right": "right_leaf,Kernel#proc,block in right,Array#sum",
    "Array#sum": "block in right",
    "block in right": "right_leaf",
    "seldom": "Fiber#resume,fail_now,rescue in seldom",
    "fail_now": "Kernel#raise",
    "Kernel#raise": "Exception#exception",
    "rescue in seldom": "Module#===,right_leaf",
    "Kernel#puts": "IO#puts",
    "IO#puts": "IO#write",
}
DEEP = f"{TRUNK}Ways.deep;{'Ways.down;Ways.across;' * 450}Ways.down;"


def chains(profile):
    """Counts the samples by their Ruby frames, less their files, and by any sign of a gap."""
    found = Counter()
    for frames, count in profile.stacks:
        names = [re.sub(r"( \S+\.e?rb| <internal:\w+>)?_\[j\]$", "", frame) for frame in frames
                 if frame.endswith("_[j]") or re.match(r"\[(truncated|unknown|native fr)", frame)]
        found[";".join(names)] += count
    return found


def check_exact(profile, *callers):
    """Of the samples in spin, 99.5% have one of those chains of callers, and each of those some."""
    found = Counter()
    for chain, count in chains(profile).items():
        if "Object#spin" in chain:
            found[re.sub("Object#spin(;Integer#.)?$", "", chain)] += count
    exact = sum(found[chain] for chain in callers)
    print(f"exact: {exact} of {found.total()}")
    assert all(found[chain] for chain in callers), found.most_common(10)
    assert found.total() >= 100 and exact >= 0.995 * found.total(), found.most_common(10)


def check_edges(profile):
    """Of brief.rb."""
    false, unnamed = Counter(), 0
    for chain, count in chains(profile).items():
        chain = re.sub(r";(Integer|Float|BasicObject)#\W+$", "", chain)
        names = chain.replace("Object#", "").split(";")
        known = [name for name in names if not re.match(r"\[\w", name)]
        unnamed += count * (len(known) < len(names))
        assert known[:1] in (["<main>"], ["block in <main>"], [""], []), chain
        for caller, callee in zip(known, known[1:]):
            if callee not in CALLS.get(caller, "").split(","):
                false[caller, callee] += count
    print(f"{profile.total} samples, {unnamed} with a gap")
    check_right(false.total(), profile.total, most=0, evidence=false)
    assert unnamed <= 0.01 * profile.total
