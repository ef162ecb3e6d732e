# A known call chain for Ruby. control.h describes the protocol.

def leaf(rounds)
  total = 0
  i = 0
  while i < rounds
    total = (total * 31 + i) % 1_000_003
    i += 1
  end
  total
end

def middle
  leaf(20_000) + 1
end

def cpu_seconds
  Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
end

$stdout.sync = true
puts 'ready'
deadline = nil
loop do
  20.times { middle }
  if deadline && cpu_seconds >= deadline
    deadline = nil
    puts 'done'
  end
  next if deadline || !IO.select([$stdin], nil, nil, 0)

  line = $stdin.gets or break
  deadline = cpu_seconds + line.to_i / 1000.0
end
