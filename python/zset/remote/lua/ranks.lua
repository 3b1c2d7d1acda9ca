-- Reading a leaderboard, whose values are as in board.lua.

-- The rank of the entry at a position, from 1.
local function rank_of(ties, entry, position)
  if ties == 'first' then return 1 + (position or call('ZRANK', ORDER, entry)) end
  local score = entry:sub(1, 10)
  return 1 + (LEVELS and call('ZRANK', LEVELS, score) or count_below(score))
end

function ops.rank(ties, member)
  local value = call('HGET', IDS, member)
  return value and rank_of(ties, value .. member) or 0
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
  local count = math.min(origin + stop, size[ORDER]) - start
  local rows = entries_at(start, math.min(count, tonumber(budget)))
  return {start, rows[1] and rank_of(ties, rows[1], start) or 0, count, rows}
end
