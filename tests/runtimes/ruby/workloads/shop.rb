# Shop.lookup waits for the GVL, which Shop.rebuild has. That thread also waits in Shop.browse
# without it, and another holds a Mutex in Shop.audit, which Shop.report waits for.
%w[rubygems fiddle].each { |name| require name } if ARGV[0] == 'sleeps'

module Shop
  BOOKS = Thread::Mutex.new
  if ARGV[0] == 'sleeps'
    USLEEP = Fiddle::Function.new(Fiddle::Handle::DEFAULT['usleep'], [Fiddle::TYPE_INT],
                                  Fiddle::TYPE_INT, need_gvl: true)
  end

  def self.rebuild
    return USLEEP.call(400_000) if defined?(USLEEP)

    stop = Process.clock_gettime(Process::CLOCK_MONOTONIC) + 0.4
    nil while Process.clock_gettime(Process::CLOCK_MONOTONIC) < stop
  end

  def self.browse = sleep(0.01)
  def self.lookup = sleep(0.001)
  def self.audit = sleep
  def self.report = BOOKS.lock
end

Thread.new { Shop::BOOKS.synchronize { Shop.audit } }
Thread.pass until Shop::BOOKS.locked?
Thread.new { Shop.report }
Thread.new { loop { Shop.lookup } }
Thread.new do
  loop do
    Shop.rebuild
    Shop.browse
  end
end
$stdout.sync = true
puts 'ready'
$stdin.read
