-- Terms to complete. A key is a normalised term, escaped so that it has no zero byte. Under the
-- default rules it has the three parts that zset_ext/patterns/spacing.pxi gives it.
--
-- IDS maps a term's reference, which is its key unless that is long, to its weight, standing, key
-- and text. ORDER holds several lists, each under a first byte:
--   s key 0                               the terms
--   w word 0 reference                    their words after the first, each with what follows it
--   j words 0 reference                   those with hyphens or signs, again without them
--   p spelling 0 reference                those with accents or punctuation, again with them
--   S, W, J or P, head 0, ~weight, entry  those again by weight, for heads of 0, 2 and 4 bytes
--   e standing key                        with a capacity: the order in which terms wear away
--
-- A decay is done a page at a time, and so is the change of layout 1's keys into layout 2's. Until
-- both are finished, every other op answers UNSETTLED.

local HEADS, WORD_BYTES, LONG_KEY = {0, 2, 4}, 64, 96
local UNSETTLED = -1
local HAS_PARTS = ARGV[2]:find('"key_parts": 3', 1, true)
local PARTING, JOINTS, MARKS = '\1\1', '[\29+#]', '[\30\31]'
local DECAY_PAGE, DECAY_ENTRIES, REKEY_PAGE, SCAN_COST = 64, 2000, 32, 6
local HUGE = 1.7976931348623157e308

local function reference_to(key)
  return #key <= LONG_KEY and key or key:sub(1, 24) .. '\255' .. redis.sha1hex(key)
end

local function term_at(reference)
  local record = call('HGET', IDS, reference)
  if not record then return nil end
  local weight, standing, key, at = struct.unpack('>ddI4c0', record)
  return {weight = weight, standing = standing, key = key ~= '' and key or reference,
    text = record:sub(at)}
end

local function held_term(key)
  return term_at(reference_to(key))
end

local function inverted(bytes)
  local high, low = struct.unpack('>I4I4', bytes)
  return struct.pack('>I4I4', 2 ^ 32 - 1 - high, 2 ^ 32 - 1 - low)
end

-- A key's words, spelling and marked form, if any. One of layout 1 ends in a space.
local function parts_of(key)
  if not HAS_PARTS or key:sub(-1) == ' ' then return key, key end
  local words, spelling, form = key:match('^([^\1]*)\1\1(.*)\1\1([^\1]*)$')
  return words, spelling ~= '' and spelling or words, form ~= '' and form or nil
end

-- Call `visit` with the tag and the first bytes of each reading that is not the key's start.
local function each_reading(key, visit)
  local words, spelling, form = parts_of(key)
  local last_joint = form and #form + 1 - (form:reverse():find(JOINTS) or #form + 1) or 0
  local function read(at)
    if not form then return at > 1 and visit('w', words:sub(at, at + WORD_BYTES - 1)) end
    local rest = form:sub(at, at + 4 * WORD_BYTES):gsub(MARKS, '') .. ' '
    if at > 1 then visit('w', rest:gsub('\29', ' '):sub(1, WORD_BYTES)) end
    if at < last_joint then
      visit(at > 1 and 'w' or 'j', rest:gsub(JOINTS, ''):sub(1, WORD_BYTES))
    end
  end
  if words ~= key and (spelling ~= words or words:find('[.,]')) then
    visit('p', spelling:sub(1, WORD_BYTES))
  end
  read(1)
  for at in (form or words):gmatch(form and '[\29- ]()' or ' +()') do
    if at <= #(form or words) then read(at) end
  end
end

-- A term's entries: those that depend on its numbers, and with `whole` the others too.
local function entries_of(term, capped, whole)
  local key, entries, weight = term.key, {}, inverted(struct.pack('>d', term.weight))
  local function list(tag, word, reference)
    local entry = word .. '\0' .. reference
    if whole then entries[#entries + 1] = tag .. entry end
    for _, size in ipairs(HEADS) do
      if size <= #word then
        entries[#entries + 1] = tag:upper() .. word:sub(1, size) .. '\0' .. weight .. entry
      end
    end
  end
  list('s', key, '')
  local reference = reference_to(key)
  each_reading(key, function(tag, word) list(tag, word, reference) end)
  if capped then entries[#entries + 1] = 'e' .. struct.pack('>d', term.standing) .. key end
  return entries
end

-- A term as `list` and the journal give it.
local function row_of(term)
  return term.key .. '\0' .. struct.pack('>dd', term.weight, term.standing) .. term.text
end

local function record_of(term)
  local key = #term.key <= LONG_KEY and '' or term.key
  return struct.pack('>ddI4', term.weight, term.standing, #key) .. key .. term.text
end

local function permit_changes()
  for _, command in ipairs({'ZADD', 'ZREM', 'ZRANGEBYLEX'}) do permit(command, ORDER) end
  for _, command in ipairs({'HSET', 'HDEL'}) do permit(command, IDS) end
  permit('HDEL', META)
end

-- Returns how many entries it wrote.
local function save(term, old, capped)
  local added = {}
  change('HSET', IDS, {reference_to(term.key), record_of(term)})
  if old then change('ZREM', ORDER, entries_of(old, capped, false)) end -- Its s entry stays.
  for at, entry in ipairs(entries_of(term, capped, not old)) do
    added[2 * at - 1], added[2 * at] = '0', entry
  end
  change('ZADD', ORDER, added)
  if journal and old then log(-1, {row_of(old)}, 1) end
  if journal then log(1, {row_of(term)}, 1) end
  changed = true
  return #added / 2
end

local function erase(term, capped)
  change('HDEL', IDS, {reference_to(term.key)})
  change('ZREM', ORDER, entries_of(term, capped, true))
  if journal then log(-1, {row_of(term)}, 1) end
  changed = true
end

local function wear_so_far()
  local wear = call('HGET', META, 'wear')
  return wear and struct.unpack('>d', wear) or 0
end

local function weakest()
  return held_term(call('ZRANGEBYLEX', ORDER, '[e', '(f', 'LIMIT', '0', '1')[1]:sub(10))
end

local function terms_after(key, count)
  local terms = call('ZRANGEBYLEX', ORDER, '(s' .. key .. '\0', '(t', 'LIMIT', '0', digits(count))
  for at, entry in ipairs(terms) do terms[at] = held_term(entry:sub(2, -2)) end
  return terms
end

local function shown(term)
  return term and struct.pack('>d', term.weight) .. term.text or ''
end

local settled = {}

-- `numbers` has each term's weight and what it adds to its standing. The parts of a long batch
-- give the wear at its start, so that they have the effect that they would have together.
-- A weight that would overflow changes nothing, and its text is returned in a table.
function settled.add(capacity, how, first_wear, numbers, keys, key_sizes, texts, text_sizes)
  keys, texts, capacity = split(keys, key_sizes), split(texts, text_sizes), tonumber(capacity)
  local capped, wear, terms, olds = capacity > 0, wear_so_far(), {}, {}
  local start = first_wear == '' and wear or math.min(wear, (struct.unpack('>d', first_wear)))
  for at, key in ipairs(keys) do
    local old, weight, standing = held_term(key), struct.unpack('>dd', numbers, 16 * at - 15)
    if old and how == 'absent' then return shown(old) end
    if old and how == 'add' then
      weight, standing = weight + old.weight, standing + (capped and old.standing or 0)
    else
      standing = standing + start
    end
    if weight == math.huge or standing == math.huge then return {texts[at]} end
    local text = old and old.text or texts[at]
    terms[at], olds[at] = {key = key, weight = weight, standing = standing, text = text}, old
  end
  local lone = capped and #keys == 1 and first_wear == '' and not olds[1]
  local rival = lone and size[IDS] == capacity and weakest()
  permit_changes()
  for at, term in ipairs(terms) do save(term, olds[at], capped) end
  while capped and size[IDS] > capacity do
    local loser = rival and rival.standing <= terms[1].standing and rival or weakest()
    erase(loser, true)
    wear = math.max(wear, loser.standing)
    note('wear', struct.pack('>d', wear))
  end
  return ''
end

-- With no key, the first term.
function settled.pop(capacity, key)
  local term
  if key then term = held_term(key) else term = terms_after('', 1)[1] end
  permit_changes()
  if term then erase(term, capacity ~= '0') end
  return shown(term)
end

-- The wear, and each key's weight and standing or an empty string.
function settled.get(blob, key_sizes)
  local found = split(blob, key_sizes)
  for at, key in ipairs(found) do
    found[at] = (call('HGET', IDS, reference_to(key)) or ''):sub(1, 16)
  end
  return {struct.pack('>d', wear_so_far()), found}
end

function settled.decay(factor)
  note('decay', factor)
  changed = true
  return ''
end

-- Decay one more page. The field holds the factor and then the last key done. Returns if it ended.
function ops.go_on(capacity)
  local decay = call('HGET', META, 'decay')
  if not decay then return 1 end
  local factor, wear = struct.unpack('>d', decay), wear_so_far()
  local terms = terms_after(decay:sub(9), DECAY_PAGE)
  permit_changes()
  call('HDEL', META, 'decay') -- A server that is full lets a script go on once it has deleted.
  local written = 0
  for at, old in ipairs(terms) do
    written = written + save({key = old.key, text = old.text, weight = old.weight * factor,
      standing = math.max(old.standing - wear, 0) * factor}, old, capacity ~= '0')
    if at == DECAY_PAGE or written > DECAY_ENTRIES then
      note('decay', decay:sub(1, 8) .. old.key)
      return 0
    end
  end
  call('HDEL', META, 'wear')
  return 1
end

-- The texts of a page of the terms whose keys are still layout 1's, after those keys; and the last
-- key of the page, which is empty at the end. Nothing if they have all been changed.
function ops.outdated()
  local after, found = call('HGET', META, 'rekeyed'), {}
  if not after then return {} end
  local terms = terms_after(after, REKEY_PAGE)
  for _, term in ipairs(terms) do
    if term.key:sub(-1) == ' ' then found[#found + 1] = {term.key, term.text} end
  end
  return {found, after, terms[1] and terms[#terms].key or ''}
end

-- Give that page its new keys, unless another client has. Each old key is followed by its new one.
function ops.rekey(capacity, after, last, ...)
  if call('HGET', META, 'rekeyed') ~= after or call('HEXISTS', META, 'decay') == 1 then return 0 end
  local keys, capped, wear = {...}, capacity ~= '0', wear_so_far()
  permit_changes()
  call('HDEL', META, 'rekeyed') -- A server that is full lets a script go on once it has deleted.
  for at = 1, #keys, 2 do
    local old, twin = held_term(keys[at]), held_term(keys[at + 1])
    local rest = twin or {text = old and old.text, weight = 0, standing = wear}
    if old then
      save({key = keys[at + 1], text = rest.text, weight = math.min(old.weight + rest.weight, HUGE),
        standing = math.min(old.standing + (rest.standing - wear), HUGE)}, twin, capped)
      erase(old, capped)
    end
  end
  if last ~= '' then note('rekeyed', last) end
  return 1
end

-- The term of a list's entry, less its tag, if all of the prefix is there.
local function term_matching(tag, entry, prefix)
  if tag == 's' then return entry:sub(1, #prefix) == prefix and held_term(entry:sub(1, -2)) end
  local term = term_at(entry:sub(entry:find('\0', 1, true) + 1))
  if #prefix <= WORD_BYTES then return term end
  local words, spelling, form = parts_of(term.key)
  local joined = form and form:gsub(MARKS, ''):gsub(JOINTS, '') .. ' ' or ''
  return ((tag == 'p' and spelling or words):find(prefix, 1, true) or joined:find(prefix, 1, true))
    and term
end

-- The rows of the terms with a prefix in one list, and where to go on from, if anywhere.
function settled.list(budget, tag, prefix, after)
  local start = tag .. (tag == 's' and prefix or prefix:sub(1, WORD_BYTES))
  local count, rows = math.ceil(budget / SCAN_COST), {}
  local entries = call('ZRANGEBYLEX', ORDER, '(' .. (after == '' and start or after),
    '(' .. start .. '\255', 'LIMIT', '0', digits(count))
  for _, entry in ipairs(entries) do
    local term = term_matching(tag, entry:sub(2), prefix)
    if term then rows[#rows + 1] = row_of(term) end
  end
  return {rows, entries[count]}
end

function hooks.everything()
  return settled.list(SCAN_COST * JOURNAL_FROM, 's', '', '')[1]
end

-- For repair.lua: an entry's reference and, from the list of all terms by weight, a record to make
-- do with. The text as it was typed is only in IDS, so its spelling stands in for it.
function hooks.owner(entry)
  local tag, rest = entry:sub(1, 1), entry:sub(2)
  if tag == 'e' then return reference_to(entry:sub(10)) end
  if tag:find('[SWJP]') then rest = rest:sub(rest:find('\0', 1, true) + 9) end
  if tag:find('[wWjJpP]') then return rest:sub(rest:find('\0', 1, true) + 1) end
  local key = rest:sub(1, -2)
  if entry:sub(1, 2) ~= 'S\0' then return reference_to(key) end
  local weight = struct.unpack('>d', inverted(entry:sub(3, 10)))
  local text = select(2, parts_of(key)):gsub('\1[\1\2]', {['\1\1'] = '\0', ['\1\2'] = '\1'})
  return reference_to(key),
    record_of({key = key, text = text, weight = weight, standing = weight + wear_so_far()})
end

function hooks.entries_for(reference, _, capacity)
  return entries_of(term_at(reference), capacity ~= '0', true)
end

-- Search one list. The heaviest with the prefix's head are walked until enough of them match; if
-- that would take longer than scanning all that match, those are scanned. `done` counts the steps
-- that earlier calls took. Returns candidates, the steps done or -1 at the end, and whether they
-- came from the walk.
local function search(tag, prefix, is_wanted, take, budget, done)
  local start, head = tag == 's' and prefix or prefix:sub(1, WORD_BYTES), ''
  for _, size in ipairs(HEADS) do
    if size <= #start then head = start:sub(1, size) end
  end
  local ranking = tag:upper() .. head
  local matches = call('ZLEXCOUNT', ORDER, '[' .. tag .. start, '(' .. tag .. start .. '\255')
  local ranked = call('ZLEXCOUNT', ORDER, '[' .. ranking .. '\0', '(' .. ranking .. '\1')
  local walk = math.min(take, matches) * ranked < SCAN_COST * matches ^ 2
    and math.min(ranked, SCAN_COST * matches) or 0
  local found, seen = {}, {}

  local function keep(entry)
    local term = term_matching(tag, entry, prefix)
    if term and not seen[term.key] and (not is_wanted or is_wanted(term.key)) then
      found[#found + 1], seen[term.key] = {term = term, at = #found}, true
    end
  end

  local function reply(more)
    local rows = {}
    for at = 1, math.min(#found, take) do rows[at] = row_of(found[at].term) end
    return {rows, more and done or -1, done <= walk and 1 or 0}
  end

  local first, skip, page = walk > 0 and count_below(ranking .. '\0'), #ranking + 9, take
  while done < walk and budget > 0 do
    page = math.min(page, walk - done, budget)
    for _, row in ipairs(entries_at(first + done, page)) do
      done, budget = done + 1, budget - 1
      if row:sub(skip + 1, skip + #start) == start then
        keep(row:sub(skip + 1))
        budget = budget - SCAN_COST
        if #found == take then return reply(false) end
      end
      if budget <= 0 then break end
    end
    page = 4 * page
  end
  if walk == ranked and done == walk then return reply(false) end
  if budget <= 0 then return reply(true) end

  found, seen = {}, {}
  local count = math.min(walk + matches - done, math.ceil(budget / SCAN_COST))
  for _, row in ipairs(entries_at(count_below(tag .. start) + done - walk, count)) do
    keep(row:sub(2))
  end
  table.sort(found, function(a, b)
    return a.term.weight > b.term.weight or (a.term.weight == b.term.weight and a.at < b.at)
  end)
  done = done + count
  return reply(done < walk + matches)
end

-- The rows of the term that was typed, if there is one, and of a few that look like it.
local function look_alikes(prefix, spelling)
  local words, rows = prefix:gsub(' $', ''), {}
  for _, rest in ipairs({' ' .. PARTING .. spelling .. PARTING, ' \1', '#', '+'}) do
    local start = 's' .. words .. rest
    for _, entry in ipairs(call('ZRANGEBYLEX', ORDER, '[' .. start, '(' .. start .. '\255',
        'LIMIT', '0', '2')) do
      rows[#rows + 1] = row_of(held_term(entry:sub(2, -2)))
    end
    if not rows[1] then break end
  end
  return rows
end

-- Candidates for the client to rank. Each search gives a list's tag, with a ! after it for only the
-- terms that are spelled as typed, and the steps done so far.
function settled.complete(budget, prefix, spelling, take, ...)
  local searches, replies = {...}, {}
  local function is_spelled(key)
    return select(2, parts_of(key)):find(spelling, 1, true)
  end
  local function has_prefix(key)
    return key:sub(1, #prefix) == prefix
  end
  for at = 1, #searches, 2 do
    local tag, start, is_wanted = searches[at]:sub(1, 1), prefix, #searches[at] > 1 and is_spelled
    if tag == 'p' then start, is_wanted = spelling, has_prefix end
    replies[#replies + 1] =
      search(tag, start, is_wanted, tonumber(take), tonumber(budget), tonumber(searches[at + 1]))
  end
  return {replies, HAS_PARTS and look_alikes(prefix, spelling) or {}}
end

for name, op in pairs(settled) do
  ops[name] = function(...)
    local unfinished = call('HMGET', META, 'decay', 'rekeyed')
    return (unfinished[1] or unfinished[2]) and UNSETTLED or op(...)
  end
end
