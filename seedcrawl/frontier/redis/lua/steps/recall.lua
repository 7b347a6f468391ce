-- Which of these leases are still this worker's, and what is known of these URLs.
local mine, known = {}, {}
for _, id in ipairs(args.leases) do
  if call('ZSCORE', key('leases:', me), id) then mine[#mine + 1] = id end
end
local sample = args.sample > 0 and call('HRANDFIELD', key('evidence'), args.sample) or {}
for _, ids in ipairs({ args.ids, sample }) do
  for _, id in ipairs(ids) do
    local merit = merit_of(id)
    if merit then
      known[#known + 1] = { id, -1, merit, call('HGET', key('evidence'), id) }
    else
      local on_topic = outcome_of(id)
      if on_topic ~= nil then known[#known + 1] = { id, on_topic and 1 or 0, 0, false } end
    end
  end
end
return reply({ mine, known, sample })
