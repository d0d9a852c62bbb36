local ROUNDS = 8000
local floor = math.floor
local new_table = require("table.new")
local PUSH, LOAD, STORE, ADD, MUL, DIV, MOD, LESS = 0, 1, 2, 3, 4, 5, 6, 7
local DUP, JUMP, JZ, CALL, RET, WORD, HALT = 8, 9, 10, 11, 12, 13, 14
local opcodes = { push = PUSH, load = LOAD, store = STORE, add = ADD, mul = MUL, div = DIV, mod = MOD,
  less = LESS, dup = DUP, jump = JUMP, jz = JZ, call = CALL, ret = RET, word = WORD, halt = HALT }

local source = [[
push 0,store 1,push 0,store 2,push 0,store 3
loop:,push 1,load 0,less,jz done
load 0,call step,dup,store 0
load 2,word max,store 2
load 3,load 0,word digest,store 3
load 1,push 1,add,store 1,jump loop
done:,load 2,load 1,word gcd,load 3,add,load 1,add,halt
step:,dup,push 2,mod,jz even,push 3,mul,push 1,add,ret
even:,push 2,div,ret
]]

local function gcd(a, b)
  if b == 0 then return a end
  return gcd(b, a % b)
end
local function digest(modulus, sum, value) return (sum * 33 + value) % modulus end

local words = {
  max = function(a, b) return a > b and a or b end,
  gcd = gcd,
  digest = function(a, b) return digest(65521, a, b) end,
}

local function assemble(text)
  local code, labels = {}, {}
  for line in text:gmatch("[^,\n]+") do
    if line:sub(-1) == ":" then
      labels[line:sub(1, -2)] = #code + 1
    else
      local mnemonic, operand = line:match("(%a+) ?(.*)")
      code[#code + 1] = opcodes[mnemonic]
      if operand ~= "" then code[#code + 1] = operand end
    end
  end
  for pc = 2, #code do
    local op, operand = code[pc - 1], code[pc]
    if type(operand) == "string" then
      code[pc] = op == WORD and words[operand] or op <= STORE and tonumber(operand) or labels[operand]
    end
  end
  return code
end

-- Lua has no switch. The chain is split so that an opcode costs about four comparisons.
local function execute(code, input)
  local stack, returns, slots = new_table(16, 0), new_table(8, 0), { [0] = input, 0, 0, 0 }
  local pc, sp, depth = 1, 0, 0
  while true do
    local op = code[pc]
    pc = pc + 1
    if op <= STORE then
      local operand = code[pc]
      pc = pc + 1
      if op == LOAD then sp = sp + 1; stack[sp] = slots[operand]
      elseif op == PUSH then sp = sp + 1; stack[sp] = operand
      else slots[operand] = stack[sp]; sp = sp - 1 end
    elseif op <= LESS then
      sp = sp - 1
      local a, b = stack[sp], stack[sp + 1]
      if op == ADD then stack[sp] = a + b
      elseif op == MUL then stack[sp] = a * b
      elseif op == DIV then stack[sp] = floor(a / b)
      elseif op == MOD then stack[sp] = a % b
      else stack[sp] = a < b and 1 or 0 end
    elseif op <= JZ then
      if op == DUP then sp = sp + 1; stack[sp] = stack[sp - 1]
      elseif op == JUMP then pc = code[pc]
      else pc = stack[sp] ~= 0 and pc + 1 or code[pc]; sp = sp - 1 end
    elseif op == WORD then sp = sp - 1; stack[sp] = code[pc](stack[sp], stack[sp + 1]); pc = pc + 1
    elseif op == CALL then depth = depth + 1; returns[depth] = pc + 1; pc = code[pc]
    elseif op == RET then pc = returns[depth]; depth = depth - 1
    elseif op == HALT then return stack[sp]
    else error("Bad opcode at " .. pc - 1 .. ".") end
  end
end

local code, check = assemble(source), 0
for n = 1, ROUNDS do check = (check * 31 + execute(code, n)) % 1000000007 end
print(string.format("stackvm %d", check))
