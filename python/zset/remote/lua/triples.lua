-- Triples. ORDER holds each three times: a byte for how far it is turned, and then its terms in
-- that turn (spo, pos, osp). A term is 4 bytes of size, then its kind and its contents.

local STEP_COST, PAGE = 10, 32

local function terms_in(entry, at)
  local terms = {}
  for place = 1, 3 do
    local after = at + 4 + struct.unpack('>I4', entry, at)
    terms[place], at = entry:sub(at, after - 1), after
  end
  return terms
end

local function turns_of(triple)
  local s, p, o = unpack(terms_in(triple, 1))
  return '\0' .. triple, '\1' .. p .. o .. s, '\2' .. o .. s .. p
end

-- For repair.lua: an entry's triple, and a triple's entries.
function hooks.owner(entry)
  local terms, turn = terms_in(entry, 2), entry:byte()
  return terms[-turn % 3 + 1] .. terms[(1 - turn) % 3 + 1] .. terms[(2 - turn) % 3 + 1], ''
end

function hooks.entries_for(triple)
  return {turns_of(triple)}
end

function ops.add(blob, triple_sizes)
  local added = {}
  for _, triple in ipairs(split(blob, triple_sizes)) do
    local entries = {turns_of(triple)}
    if journal and not call('ZSCORE', ORDER, entries[1]) then log(1, entries, 1) end
    for _, entry in ipairs(entries) do added[#added + 1], added[#added + 2] = '0', entry end
  end
  local count = change('ZADD', ORDER, added) / 3
  changed = count > 0
  return count
end

function ops.remove(triple)
  local entries = {turns_of(triple)}
  changed = change('ZREM', ORDER, entries) > 0
  if changed then log(-1, entries, 1) end
  return changed and 1 or 0
end

-- The turn that puts a pattern's known terms first, and the bytes that its matches start with.
local function start_of(known)
  for turn = 0, 2 do
    local a, b, c = known[turn + 1], known[(turn + 1) % 3 + 1], known[(turn + 2) % 3 + 1]
    if a ~= '' and (c == '' or b ~= '') then return turn, string.char(turn) .. a .. b .. c end
  end
  return 0, '\0'
end

local function count_from(start)
  return call('ZLEXCOUNT', ORDER, '[' .. start, '(' .. start .. '\255')
end

-- A depth-first join, which follows the pattern with the fewest matches at each step. `slots` has
-- an empty string for each variable and then the terms, and `places` three slots for each pattern.
-- Returns the variables' values for each solution, and the state to go on from, if it is not done.
function ops.join(budget, state, take, variables, places, blob, slot_sizes)
  local slots, stack, found, used, pages = split(blob, slot_sizes), {}, {}, {}, {}
  budget, take, places = tonumber(budget), tonumber(take), cjson.decode(places)

  local function descend()
    local best
    for pattern, place in ipairs(places) do
      if not used[pattern] and not (best and best.left == 0) then
        local turn, start = start_of({slots[place[1]], slots[place[2]], slots[place[3]]})
        local left = count_from(start)
        if not best or left < best.left then
          best = {pattern = pattern, turn = turn, start = start, left = left, bound = {}}
        end
        budget = budget - STEP_COST
      end
    end
    if best.left > 0 then
      best.rank, used[best.pattern] = count_below(best.start), true
      stack[#stack + 1], pages[#stack + 1] = best, nil
    end
  end

  local function next_terms(step)
    local page = pages[#stack]
    if not (page and page.rows[step.rank - page.rank + 1]) then
      page = {rank = step.rank, rows = entries_at(step.rank, math.min(step.left, PAGE))}
      pages[#stack] = page
    end
    step.rank, step.left = step.rank + 1, step.left - 1
    return terms_in(page.rows[step.rank - page.rank], 2)
  end

  local function bind(step)
    for at, term in ipairs(next_terms(step)) do
      local slot = places[step.pattern][(step.turn + at - 1) % 3 + 1]
      if slots[slot] == '' then
        slots[slot], step.bound[#step.bound + 1] = term, slot
      elseif slots[slot] ~= term then
        return false
      end
    end
    return true
  end

  if state == '' then
    descend()
  else
    slots, stack = unpack(cmsgpack.unpack(state))
    for _, step in ipairs(stack) do used[step.pattern] = true end
  end
  while #stack > 0 and #found < take do
    if budget <= 0 then return {found, cmsgpack.pack({slots, stack})} end
    local step = stack[#stack]
    for _, slot in ipairs(step.bound) do slots[slot] = '' end
    step.bound, budget = {}, budget - STEP_COST
    if step.left == 0 then
      stack[#stack], used[step.pattern] = nil, nil
    elseif bind(step) then
      if #stack < #places then descend() else found[#found + 1] = {unpack(slots, 1, variables)} end
    end
  end
  return {found}
end
