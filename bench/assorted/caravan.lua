local ROUNDS = 800
local ROOMS = 1500
local floor, rshift = math.floor, bit.rshift
local roads, heap, seed, queued = {}, {}, 13, 0

local function dice(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function room_name(n) return "/d/realm" .. floor(n / 100) .. "/room" .. n % 100 end
local function link_rooms(a, b, toll) roads[a][b], roads[b][a] = toll, toll end

local function push(cost, room)
  queued = queued + 1
  local at = queued
  while at > 1 and heap[rshift(at, 1)][1] > cost do
    heap[at] = heap[rshift(at, 1)]
    at = rshift(at, 1)
  end
  heap[at] = { cost, room }
end

local function pop()
  local top, last, at = heap[1], heap[queued], 1
  queued = queued - 1
  while at * 2 <= queued do
    local child = at * 2
    if child < queued and heap[child + 1][1] < heap[child][1] then child = child + 1 end
    if heap[child][1] >= last[1] then break end
    heap[at] = heap[child]
    at = child
  end
  heap[at] = last
  return top[1], top[2]
end

local function cheapest(from, to)
  local best = { [from] = 0 }
  queued = 0
  push(0, from)
  while queued > 0 do
    local cost, room = pop()
    if room == to then return cost end
    if cost <= best[room] then
      for other, toll in pairs(roads[room]) do
        local known = best[other]
        if not known or cost + toll < known then
          best[other] = cost + toll
          push(cost + toll, other)
        end
      end
    end
  end
  return -1
end

local function earshot(from, range)
  local heard, edge, count = { [from] = true }, { from }, 1
  for _ = 1, range do
    local further, n = {}, 0
    for i = 1, #edge do
      for other in pairs(roads[edge[i]]) do
        if not heard[other] then
          n = n + 1
          heard[other], further[n] = true, other
        end
      end
    end
    edge, count = further, count + n
  end
  return count
end

for i = 0, ROOMS - 1 do roads[room_name(i)] = {} end
for i = 0, ROOMS - 1 do
  local other = (i + 2 + dice(i % 25 ~= 0 and 30 or 1000)) % ROOMS
  link_rooms(room_name(i), room_name((i + 1) % ROOMS), 1 + dice(9))
  link_rooms(room_name(i), room_name(other), 5 + dice(30))
end
local check = 0
for _ = 1, ROUNDS do
  local from = room_name(dice(ROOMS))
  local to = room_name(dice(ROOMS))
  check = (check * 31 + cheapest(from, to) * 7 + earshot(to, 6)) % 1000000007
end
print(string.format("caravan %d", check))
