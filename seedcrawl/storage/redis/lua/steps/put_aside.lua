-- Takes in a collection's notes of links that are put aside. Sending them twice changes nothing.
for _, row in ipairs(args.notes) do
  if not load_aside(row[1]) then
    put_aside(row[1], { links = row[2], ranks = row[3], detour = row[4], from_barren = row[5] })
  end
end
return reply()
