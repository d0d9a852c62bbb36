local ROUNDS = 900
local WIDE, HIGH = 64, 40
local abs, floor, sqrt, min, max = math.abs, math.floor, math.sqrt, math.min, math.max
local rainfall, storms = 0, 0

local function make_grid(value)
  local grid = {}
  for y = 1, HIGH do
    local row = {}
    for x = 1, WIDE do row[x] = value end
    grid[y] = row
  end
  return grid
end

local height, heat, damp = make_grid(0), make_grid(12), make_grid(1)

local function around(grid, x, y)
  return (grid[y][x % WIDE + 1] + grid[y][(x + WIDE - 2) % WIDE + 1]
    + grid[max(y - 1, 1)][x] + grid[min(y + 1, HIGH)][x]) * 0.25
end

local function clamp(value, low, high) return min(max(value, low), high) end

local function advance(hour)
  local new_heat, new_damp = make_grid(0), make_grid(0)
  local sun = (12 - abs(hour % 24 - 12)) / 12
  local wind = floor(hour / 50) % 2 == 1 and 1 or WIDE - 1
  for y = 1, HIGH do
    local light = sun * (1 - abs(y - 1 - HIGH / 2) / 32)
    for x = 1, WIDE do
      local ground = height[y][x]
      local t = heat[y][x] * 0.57 + around(heat, x, y) * 0.38 + light * 3 - ground * 0.5
      local d = damp[y][(x - 1 + wind) % WIDE + 1] * 0.7 + around(damp, x, y) * 0.3
      local limit = clamp(2 + t * 0.25 - ground * 3, 0.5, 9)
      if ground < 0.35 then d = d + sqrt(clamp(t, 0, 40)) * 0.125 end
      if d > limit then
        local rain = (d - limit) * 0.5
        rainfall, d = rainfall + rain, d - rain
        if rain > 0.6 then storms = storms + 1 end
      end
      new_heat[y][x], new_damp[y][x] = t, d
    end
  end
  heat, damp = new_heat, new_damp
end

local seed = 29
for y = 1, HIGH do
  for x = 1, WIDE do
    seed = seed * 16807 % 2147483647
    height[y][x] = seed % 1000 / 1000
  end
end
for hour = 0, ROUNDS - 1 do advance(hour) end
print(string.format("weather %d %d", storms, floor(rainfall * 100)))
