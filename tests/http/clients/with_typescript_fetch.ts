// Uses the client that OpenAPI Generator's typescript-fetch target makes. Prints what it saw.
import * as api from "./generated";

declare const process: { argv: string[] };
declare function require(name: "fs"): { readFileSync(path: string, encoding: "utf8"): string };

async function main([basePath, site, logFile]: string[]) {
  const configuration = new api.Configuration({ basePath });
  const datasets = new api.DatasetsApi(configuration);
  const jobs = new api.JobsApi(configuration);
  const file = new Blob([require("fs").readFileSync(logFile, "utf8")]);

  const preview = await datasets.createDataset({ file, site, dryRun: true });
  const { id: datasetId } = await datasets.createDataset({ file, site });
  const queued = await jobs.createJob({ jobRequest: { site } });
  const job = await jobs.getJob({ jobId: queued.id, wait: 100 });
  const comparison = await jobs.createJob({
    jobRequest: { kind: "compare", datasetId, candidates: [{ algorithm: "usbm" }] },
  });
  await jobs.getJob({ jobId: comparison.id, wait: 100 });
  const leaderboard = await jobs.getLeaderboard({ jobId: comparison.id });
  const log = new api.SiteLogApi(configuration);
  const { unchanged } = await log.addReadings({ site, file });
  const answer = await new api.PredictionsApi(configuration).predict({
    predictRequest: { site, distanceM: 300, chargeKg: 120 },
  });
  const table = await new api.DesignApi(configuration).exportChargeTable({
    chargeTableRequest: { site, distancesM: [200, 400], limitsMmS: [5] },
  });
  const records = [{ blastId: "B 7", distanceM: 300, chargeKg: 120, ppvMmS: 4.1 }];
  await log.addReadingRecords({ site: `${site}-fed`, moreRecords: { records } });
  const [reading] = (await log.listReadings({ site: `${site}-fed` })).items;
  console.log(
    JSON.stringify({
      previewed: preview.rows.received,
      dataset_id: datasetId,
      job_id: job.id,
      compared: leaderboard.entries.length,
      model_id: answer.modelId,
      upper_mm_s: answer.upperMmS,
      records: await datasets.exportRecords({ datasetId }),
      table,
      unchanged,
      reading: [reading.blastId, reading.ppvMmS, reading.features],
    }),
  );
}

main(process.argv.slice(2));
