-- Gives queued URLs a new merit. Seeds keep theirs.
for _, change in ipairs(args.merits) do
  local job = load_job(change[1])
  if job and job.state == QUEUED and job.merit < SEED_MERIT then
    change_job(job, { merit = change[2] })
  end
end
return reply()
