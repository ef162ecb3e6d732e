# Calls so brief that most samples fall as one starts or ends. Each caller has callees of its own.

require_relative 'control'

def left_leaf(value) = value + 1
def right_leaf(value) = value - 1
def yielder = yield
def fail_now = raise(ERROR)

ERROR = RuntimeError.new('on purpose').tap { |error| error.set_backtrace([]) }
PAIR = [1, 2].freeze
FIBER = Fiber.new { Fiber.yield(left_leaf(1)) while true }

def left
  left_leaf(1)
  yielder { left_leaf(2) }
  PAIR.each { |value| left_leaf(value) }
  PAIR.reverse_each { break }
end

def right
  local = 1
  right_leaf(1)
  proc { right_leaf(local) }.call
  PAIR.sum { |value| right_leaf(value) }
end

def seldom
  FIBER.resume
  fail_now
rescue RuntimeError
  right_leaf(3)
end

def step
  i = 0
  while (i += 1) < 2000
    left
    right
    seldom if i & 7 == 0
  end
end

serve { step }
