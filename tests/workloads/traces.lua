-- Traces with and without spilled values, which leave to the interpreter and call into C.
local function spill(rounds)
	local a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r = 1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2,
		3, 4, 5, 6, 7, 8, 9
	for x = 1, rounds do
		a, b, c, d, e, f = math.sin(b), c / 2, d / 2, e / 2, f / 2, g / 2
		g, h, i, j, k, l = h / 2, i / 2, j / 2, k / 2, l / 2, m / 2
		m, n, o, p, q, r = n / 2, o / 2, p / 2, q / 2, r / 2, a + x % 3
		if x % 13 == 0 then
			r = r + #tostring(x)
		end
	end
	return a
end

local function crunch(x)
	for i = 1, 50000 do
		x = (x * 31 + i) % 1000003
	end
	return x
end

while os.clock() < 0.5 do
	crunch(spill(10000))
	string.gsub("a", "a", function() crunch(spill(10000)) end)
end
