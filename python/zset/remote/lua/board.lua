-- A leaderboard. A value is 10 bytes of score, the best first, and under "first" 8 of arrival.
-- Under "dense", LEVELS holds each distinct score once.

local SCORE = 10

local function score_in(value)
  return value:sub(1, SCORE)
end

local arrivals

function hooks.amend(value, old)
  if #value == SCORE then return value end
  if old and score_in(old) == score_in(value) then return old end
  arrivals = (arrivals or call('HGET', META, 'arrivals') or 0) + 1
  note('arrivals', digits(arrivals))
  return score_in(value) .. struct.pack('>I4I4', math.floor(arrivals / 2 ^ 32), arrivals % 2 ^ 32)
end

if LEVELS then
  function hooks.permit_mending()
    permit('ZADD', LEVELS)
    permit('ZREM', LEVELS)
    permit('ZRANGEBYLEX', ORDER)
  end

  function hooks.mend(added, removed)
    local levels, vacant = {}, {}
    for at = 1, #added do levels[at] = score_in(added[at]) end
    for _, entry in ipairs(removed) do
      local score = score_in(entry)
      local after = size[ORDER] > 0
        and call('ZRANGEBYLEX', ORDER, '[' .. score, '+', 'LIMIT', '0', '1')[1]
      if not after or score_in(after) ~= score then vacant[#vacant + 1] = score end
    end
    change('ZADD', LEVELS, levels)
    change('ZREM', LEVELS, vacant)
  end
end

function ops.submit(next_id, member, value)
  local old = call('HGET', IDS, member)
  if old and not less(score_in(value), score_in(old)) then return old end
  store(next_id, {member}, {value}, {old})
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
  if not (math.abs(score) + math.abs(step) < 2 ^ 53) then return {0, old or ''} end
  local value = score_of(score + step, highest_wins) .. amount:sub(SCORE + 1)
  store(next_id, {member}, {value}, {old})
  return {1, value}
end
