-- Adds seeds. One that was pushed leaves the list in the step that queues it, so none is lost.
local seeds, taken = args.seeds, {}
for _, pushed in ipairs(args.pushed) do
  if call('LREM', args.list, -1, pushed.entry) == 1 then
    taken[#taken + 1] = pushed.entry
    if pushed.link then seeds[#seeds + 1] = pushed end
  end
end
add_seeds(seeds)
return reply(taken)
