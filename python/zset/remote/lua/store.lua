-- Storing entries. IDS maps each id to its value, and ORDER holds value .. id at score 0.
-- A leaderboard has hooks: `amend` before a value is stored, and `mend` after entries have changed.

local NO_IDS_YET = '\0\0\0\0\0\0\0\0'

local function raise_next_id(least)
  if least ~= '' and less(call('HGET', META, 'next') or NO_IDS_YET, least) then
    note('next', least)
  end
end

-- `only` is 'held' or 'absent', to pass over the other ids. No id may be given twice.
local function store(next_id, ids, values, olds, only)
  local fields, added, removed, count, amend = {}, {}, {}, 0, hooks.amend
  for at = 1, #ids do
    local id, value, old = ids[at], values[at], olds[at]
    if only ~= (old and 'absent' or 'held') then
      if amend then value = amend(value, old) end
      if value ~= old then
        fields[count + 1], fields[count + 2] = id, value
        added[count + 1], added[count + 2] = '0', value .. id
        count = count + 2
        if old then removed[#removed + 1] = old .. id end
      end
    end
  end
  if count == 0 then return 0 end
  if 2 * #removed < count then raise_next_id(next_id) end
  permit('ZADD', ORDER)
  permit('ZREM', ORDER)
  if LEVELS then hooks.permit_mending() end
  change('HSET', IDS, fields) -- First, since a server that is full refuses only a first write.
  change('ZADD', ORDER, added)
  change('ZREM', ORDER, removed)
  if LEVELS then hooks.mend(added, removed) end
  log(-1, removed, 1)
  log(1, added, 2)
  changed = true
  return count / 2
end

