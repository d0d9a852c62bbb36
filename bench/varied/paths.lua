local ROUNDS = 90
local SIDE = 60
local format, insert, rshift = string.format, table.insert, bit.rshift
local world, seed = {}, 3

local Heap = {}
Heap.__index = Heap
function Heap.new() return setmetatable({ entries = {}, count = 0 }, Heap) end
function Heap:is_empty() return self.count == 0 end

function Heap:push(priority, item)
  local entries, at = self.entries, self.count + 1
  self.count = at
  while at > 1 and entries[rshift(at, 1)][1] > priority do
    entries[at] = entries[rshift(at, 1)]
    at = rshift(at, 1)
  end
  entries[at] = { priority, item }
end

function Heap:pop()
  local entries, count = self.entries, self.count - 1
  local top, last, at = entries[1], entries[count + 1], 1
  self.count = count
  while 2 * at <= count do
    local child = 2 * at
    if child < count and entries[child + 1][1] < entries[child][1] then child = child + 1 end
    if entries[child][1] >= last[1] then break end
    entries[at] = entries[child]
    at = child
  end
  entries[at] = last
  return top
end

local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function room_at(x, y) return format("/d/forest/room_%d_%d", x, y) end

local function any_room()
  local x = roll(SIDE)
  return room_at(x, roll(SIDE))
end

local function connect(from, to)
  local effort = 1 + roll(9)
  insert(world[from], { destination = to, cost = effort })
  insert(world[to], { destination = from, cost = effort + 1 })
end

local function build()
  for x = 0, SIDE - 1 do
    for y = 0, SIDE - 1 do
      world[room_at(x, y)] = {}
      if x > 0 and roll(10) < 8 then connect(room_at(x, y), room_at(x - 1, y)) end
      if y > 0 and roll(10) < 8 then connect(room_at(x, y), room_at(x, y - 1)) end
    end
  end
end

local function route(start, goal)
  local came_from, frontier, steps = { [start] = start }, { start }, {}
  while #frontier > 0 and not came_from[goal] do
    local next_rooms, n = {}, 0
    for i = 1, #frontier do
      local room = frontier[i]
      local ways = world[room]
      for j = 1, #ways do
        local destination = ways[j].destination
        if not came_from[destination] then
          came_from[destination] = room
          n = n + 1
          next_rooms[n] = destination
        end
      end
    end
    frontier = next_rooms
  end
  if came_from[goal] then
    local room = goal
    while room ~= start do
      insert(steps, 1, room)
      room = came_from[room]
    end
  end
  return steps
end

local function costs_from(start)
  local best, queue = { [start] = 0 }, Heap.new()
  queue:push(0, start)
  while not queue:is_empty() do
    local entry = queue:pop()
    local cost, room = entry[1], entry[2]
    if cost <= best[room] then
      local ways = world[room]
      for i = 1, #ways do
        local way = ways[i]
        local total, known = cost + way.cost, best[way.destination]
        if not known or total < known then
          best[way.destination] = total
          queue:push(total, way.destination)
        end
      end
    end
  end
  return best
end

local check = 0
build()
for _ = 1, ROUNDS do
  local start, sum = any_room(), 0
  for room, cost in pairs(costs_from(start)) do sum = sum + cost + #room end
  for _ = 1, 4 do
    for _, room in ipairs(route(start, any_room())) do sum = sum + room:byte(-1) end
  end
  check = (check * 31 + sum) % 1000000007
end
print(format("paths %d", check))
