-- A leaderboard. A value is 10 bytes of score, the best first, and under "first" 8 of arrival.
-- Under "dense", LEVELS holds each distinct score once.

local SCORE = 10

local function score_in(value)
  return value:sub(1, SCORE)
end

function amend(value, old)
  if #value == SCORE then return value end
  if old and score_in(old) == score_in(value) then return old end
  local arrivals = call('HINCRBY', META, 'arrivals', '1')
  return score_in(value) .. struct.pack('>I4I4', math.floor(arrivals / 2 ^ 32), arrivals % 2 ^ 32)
end

if LEVELS then
  function mend(added, removed)
    local levels = {}
    for at = 1, #added do levels[at] = score_in(added[at]) end
    call_on('ZADD', LEVELS, levels)
    for _, entry in ipairs(removed) do
      local score = score_in(entry)
      local next_entry = call('ZRANGEBYLEX', ORDER, '[' .. score, '+', 'LIMIT', '0', '1')[1]
      if not next_entry or score_in(next_entry) ~= score then call('ZREM', LEVELS, score) end
    end
  end
end

function ops.submit(next_id, member, value)
  local old = call('HGET', IDS, member)
  if old and not less(score_in(value), score_in(old)) then return old end
  raise_next_id(next_id)
  store({member}, {value}, {old})
  return value
end

local function inverted(high, low)
  return 2 ^ 32 - 1 - high, 2 ^ 32 - 1 - low
end

local function number_in(value, highest_wins)
  local high, low = struct.unpack('>I4I4', value)
  if highest_wins then high, low = inverted(high, low) end
  if high >= 2 ^ 31 then high = high - 2 ^ 31 else high, low = inverted(high, low) end
  return (struct.unpack('>d', struct.pack('>I4I4', high, low)))
end

local function score_of(number, highest_wins)
  local high, low = struct.unpack('>I4I4', struct.pack('>d', number))
  if number >= 0 then high = high % 2 ^ 31 + 2 ^ 31 else high, low = inverted(high, low) end
  if highest_wins then high, low = inverted(high, low) end
  return struct.pack('>I4I4I2', high, low, highest_wins and 65535 or 0)
end

-- `amount` is a value too. Returns whether Lua's numbers could make the sum, and the value held.
function ops.incr(next_id, member, amount, order)
  local old, highest_wins = call('HGET', IDS, member), order == 'highest'
  local score, step = old and number_in(old, highest_wins) or 0, number_in(amount, highest_wins)
  for _, number in ipairs({score, step, score + step}) do
    if not (math.abs(number) < 2 ^ 53) then return {0, old or ''} end
  end
  local value = score_of(score + step, highest_wins) .. amount:sub(SCORE + 1)
  raise_next_id(next_id)
  store({member}, {value}, {old})
  return {1, value}
end

-- The rows at positions from `start` up to `stop`, which count from a member's if one is given.
-- Returns the first's position and rank, how many there are, and as many as the budget allows.
function ops.rows(budget, ties, start, stop, member)
  local origin = 0
  if member then
    local value = call('HGET', IDS, member)
    if not value then return {} end
    origin = call('ZRANK', ORDER, value .. member)
  end
  start = math.max(origin + start, 0)
  local count = math.min(origin + stop, call('ZCARD', ORDER)) - start
  local rows, rank = entries_at(start, math.min(count, tonumber(budget))), start
  if rows[1] and ties == 'dense' then
    rank = call('ZRANK', LEVELS, score_in(rows[1]))
  elseif rows[1] and ties == 'shared' then
    rank = count_below(score_in(rows[1]))
  end
  return {start, rank + 1, count, rows}
end
