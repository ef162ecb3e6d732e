# Each class, method and file's name takes the memory of an earlier one, and calls only its own leaf.

require_relative 'control'

GENERATIONS = 7
GENERATIONS.times do |number|
  eval("def leaf_#{number}; i = 0; i += 1 while i < 10_000; end")
end

# Only the class, the method or the path has the generation's number, so the rest looks alike.
def generation(count)
  number = count % GENERATIONS
  name, method, path = Array.new(3) { |i| i == count % 3 ? "gen_#{number}" : 'any_0' }
  code = "Made::#{name.capitalize} = Class.new { def #{method} = leaf_#{number} }"
  eval("(#{code}).new.#{method}; leaf_#{number}", binding, "#{path}.rb")
  Made.constants.each { |constant| Made.send(:remove_const, constant) }
end

module Made; end
count = 0
serve do
  21.times { generation(count += 1) }
  GC.start(full_mark: true, immediate_sweep: false)
end
