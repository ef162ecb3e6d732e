# The least that any Ruby can run.

require_relative 'control'

serve { 1000.times {} }
