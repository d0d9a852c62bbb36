local SIDE = 40
local seed = 7
local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local exits = {}
local function room(x, y) return string.format("/d/maze/%d_%d", x, y) end

local function link(from, there, back, to)
  exits[from][there] = to
  exits[to][back] = from
end

local function route(from, to)
  local came, queue, head, steps = { [from] = {} }, { from }, 1, {}
  while queue[head] and not came[to] do
    local here = queue[head]
    head = head + 1
    for way, there in pairs(exits[here]) do
      if not came[there] then
        came[there] = { here, way }
        queue[#queue + 1] = there
      end
    end
  end
  if not came[to] then return steps end
  while to ~= from do
    table.insert(steps, 1, came[to][2])
    to = came[to][1]
  end
  return steps
end

for x = 0, SIDE - 1 do
  for y = 0, SIDE - 1 do
    exits[room(x, y)] = {}
    if x > 0 and roll(5) > 0 then link(room(x, y), "west", "east", room(x - 1, y)) end
    if y > 0 and roll(5) > 0 then link(room(x, y), "north", "south", room(x, y - 1)) end
  end
end
local check = 0
for _ = 1, 3000 do
  local from = room(roll(SIDE), roll(SIDE))
  local to = room(roll(SIDE), roll(SIDE))
  check = (check * 31 + #route(from, to)) % 1000000007
end
print(string.format("maze %d", check))
