# Known chains of calls. Each argument is a method of Ways, and all of them take turns.

require 'stringio'
require_relative 'control'

def spin(rounds = 20_000)
  total = 0
  i = 0
  while i < rounds
    total = (total * 31 + i) % 1_000_003 # the work
    i += 1
  end
  total
end

module Shop
  module Priced
    def price
      discount + 1 # asks for the discount
    end
  end

  class Cart
    include Priced

    def self.build
      new.total + 1 # asks for the total
    end

    def total
      1.upto(2) { price }
    end

    define_method(:discount) { 1.upto(1) { spin } }

    def inspect
      spin
      'cart'
    end
  end

  # It gets its name after its variables, and one of those looks like a name.
  Late = Class.new do
    @secret = 'Secret'.freeze

    def 価格
      spin + 1
    end
  end
end

module Ways
  NAMELESS = [Class.new do
    @secret = 'Secret'.freeze

    def nameless
      Shop::Late.new.価格 + 1
    end
  end].freeze

  class << self
    def classes
      Shop::Cart.build
    end

    def names
      NAMELESS[0].new.nameless
    end

    def iterated
      (1..1).map { spin }
    end

    def nested_c
      [{ key: Shop::Cart.new }].inspect
    end

    def extension
      StringIO.new("a\nb\n").each_line { spin }
    end

    def evaluated
      eval('spin + 1', binding, 'template.erb', 7)
    end

    def rescued
      raise 'on purpose'
    rescue RuntimeError
      spin
    end

    def threads
      Array.new(2) { Thread.new { 3.upto(4) { spin } } }.each(&:join)
    end

    def fibers
      @fiber ||= Fiber.new { Fiber.yield(spin) while true }
      @fiber.resume
    end

    # Its table of lines has several blocks.
    class_eval("def long\n#{"x = [].size\n" * 500}spin + x\nend", 'long.rb', 1)

    def down(depth)
      depth.zero? ? spin(200_000) : across(depth - 1) + 1
    end

    def across(depth)
      down(depth) + 1
    end

    def deep
      down(450)
    end

    def descend(depth)
      return spin(200_000) if depth.zero?

      1.upto(1) { descend(depth - 1) }
    end

    # Each level has native frames, on a stack whose base the kernel does not know.
    def deep_in_thread
      Thread.new { descend(100) }.join
    end

    def compacted
      @garbage = Array.new(20_000) { |i| +"text #{i}" }.select.with_index { |_, i| (i % 9).zero? }
      # This form moves nearly every object each time, but can crash an older Ruby.
      RUBY_VERSION >= '3.4' ? GC.verify_compaction_references(toward: :empty) : GC.compact
      1.upto(10) { classes }
    end

    def locked
      @lock ||= Mutex.new.tap { |lock| lock.lock && Thread.new { lock.synchronize { spin } } }
      spin
    end
  end
end

eval("def step\n#{ARGV.map { |way| "Ways.#{way}\n" }.join}end", binding, 'step.rb')
if ENV['FORKS']
  step
  Process.wait(fork { serve { step } })
else
  serve { step }
end
