# The Rails site in a single thread, with no server. rbspy stops a process's threads one by one, so
# under Puma it finds the busy one mostly in a system call.

require 'rack'

site, = Rack::Builder.parse_file('config.ru')
client = Rack::MockRequest.new(site)
$stdout.sync = true
puts 'ready'
# A pause depends on the stack's depth, so in a fixed order rbspy falls into step with the requests.
loop { client.get(%w[/orders /orders/7].sample).ok? or abort('a request failed') }
