# Runs a step again and again, as control.h describes.

def cpu_seconds
  Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
end

def serve
  $stdout.sync = true
  deadline = nil
  yield
  puts 'ready'
  while true
    yield
    if deadline && cpu_seconds >= deadline
      deadline = nil
      puts 'done'
    end
    next if deadline || !IO.select([$stdin], nil, nil, ENV['RESTS'] ? nil : 0)

    line = $stdin.gets or break
    deadline = cpu_seconds + line.to_i / 1000.0
  end
end
