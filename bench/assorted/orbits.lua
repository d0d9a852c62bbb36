local seed = 7
local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function escape(cx, cy)
  local x, y, turns = 0, 0, 0
  while turns < 100 and x * x + y * y <= 4 do
    x, y = x * x - y * y + cx, 2 * x * y + cy
    turns = turns + 1
  end
  return turns
end

local function plus(a, b) return { a[1] + b[1], a[2] + b[2], a[3] + b[3] } end
local function times(a, k) return { a[1] * k, a[2] * k, a[3] * k } end
local function dot(a, b) return a[1] * b[1] + a[2] * b[2] + a[3] * b[3] end

local particles, total, energy = {}, 0, 0
for y = 0, 399 do
  for x = 0, 599 do total = total + escape(x / 200 - 2, y / 200 - 1) end
end
for i = 1, 200 do particles[i] = { at = { roll(10), roll(10), 5 }, speed = { 1, 0.5, roll(4) } } end
for _ = 1, 4000 do
  for _, each in ipairs(particles) do
    each.speed = plus(times(each.speed, 0.999), times(each.at, -0.01))
    each.at = plus(each.at, times(each.speed, 0.1))
    energy = energy + math.sqrt(dot(each.speed, each.speed))
  end
end
print(string.format("orbits %d %.3f", total, energy))
