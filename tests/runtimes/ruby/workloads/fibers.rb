# Works in a fiber, and then in a thread, whose first frame holds the interpreter's own stack.
def work_until(seconds)
  (1..2000).map(&:to_s).join while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < seconds
end

Fiber.new { work_until(0.3) }.resume
Thread.new { work_until(0.5) }.join
