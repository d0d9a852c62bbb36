local ROUNDS = 30000
local type, floor, ceil = type, math.floor, math.ceil
local operators, points = { "+", "-", "*" }, { -1, 0.25, 2 }
local seed = 41

local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function invent(depth)
  if depth == 0 or roll(6) == 0 then
    local kind = roll(5)
    if kind == 0 then return roll(4) end
    if kind == 1 then return roll(4) + 0.5 end
    return kind == 2 and "y" or "x"
  end
  local op = operators[roll(3) + 1]
  local left = invent(depth - 1)
  return { op, left, (invent(depth - 1)) }
end

local function calculate(op, a, b)
  if op == "+" then return a + b end
  if op == "-" then return a - b end
  return a * b
end

local function derive(f, name)
  if type(f) ~= "table" then return f == name and 1 or 0 end
  local op, a, b = f[1], derive(f[2], name), derive(f[3], name)
  if op == "*" then return { "+", { "*", a, f[3] }, { "*", f[2], b } } end
  return { op, a, b }
end

local function simplify(f)
  if type(f) ~= "table" then return f end
  local op, a, b = f[1], simplify(f[2]), simplify(f[3])
  if type(a) == "number" and type(b) == "number" then return calculate(op, a, b) end
  if op == "*" then
    if a == 0 or b == 0 then return 0 end
    if a == 1 then return b end
    if b == 1 then return a end
  elseif b == 0 then
    return a
  elseif op == "+" and a == 0 then
    return b
  end
  return { op, a, b }
end

local function value_of(f, scope)
  if type(f) == "string" then return scope[f] end
  if type(f) == "table" then return calculate(f[1], value_of(f[2], scope), value_of(f[3], scope)) end
  return f
end

local function show(f)
  if type(f) == "table" then return "(" .. show(f[2]) .. " " .. f[1] .. " " .. show(f[3]) .. ")" end
  if type(f) == "string" then return f end
  -- Spelled out, because a negative zero would print as "-0".
  if f > -1 and f < 1 then return 0 end
  return f < 0 and ceil(f) or floor(f)
end

local total, letters = 0, 0
for round = 0, ROUNDS - 1 do
  local slope = simplify(derive(invent(5), round % 3 ~= 0 and "x" or "y"))
  letters = letters + #tostring(show(slope))
  local scope = { x = 0, y = round % 2 ~= 0 and 2 or -0.5 }
  for i = 1, #points do
    scope.x = points[i]
    total = total + value_of(slope, scope)
  end
end
print(string.format("untyped %d %.3f", letters, total))
