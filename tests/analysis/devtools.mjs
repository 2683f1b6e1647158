// node devtools.mjs NPM_PREFIX FILE.heapsnapshot [SIZES.csv]
//
// Loads a snapshot into Chrome DevTools' engine, as packaged in chrome-devtools-mcp, with two
// workers as in the browser. Prints the milliseconds from opening the file to having retained
// sizes. SIZES.csv gets a row for each node.
import {once} from 'node:events';
import {createReadStream, createWriteStream} from 'node:fs';
import {resolve} from 'node:path';
import {pathToFileURL} from 'node:url';
import {MessageChannel, Worker} from 'node:worker_threads';

const [prefix, snapshotPath, sizesPath] = process.argv.slice(2);
const engineUrl = pathToFileURL(resolve(prefix, 'node_modules/chrome-devtools-mcp/out/Default',
                                        'gen/src/third_party/devtools-heap-snapshot-worker.js'));
const LOADER = 1;
const SNAPSHOT = 2;

// Node 20 lacks Promise.withResolvers.
const bootstrap = `
  Promise.withResolvers ??= () => {
    const parts = {};
    parts.promise = new Promise((resolve, reject) => Object.assign(parts, {resolve, reject}));
    return parts;
  };
  import(${JSON.stringify(engineUrl)});`;

function fail(reason) {
  console.error(`DevTools: ${reason}`);
  process.exit(1);
}

// Returns a function that sends a request to a new worker, and resolves to its answer.
async function startWorker() {
  const worker = new Worker(bootstrap, {eval: true, resourceLimits: {maxOldGenerationSizeMb: 16000}});
  const answers = [];
  worker.on('error', fail);
  await once(worker, 'message');
  worker.on('message', ({callId, result, error, eventName, data}) => {
    if (error || eventName === 'BrokenSnapshot') {
      fail(error ?? data);
    }
    answers[callId]?.(result);
  });
  return (request, ports = []) => new Promise(answer => {
    worker.postMessage({...request, callId: answers.push(answer) - 1}, ports);
  });
}

async function load(ask, port) {
  const tellLoader = (methodName, ...methodArguments) =>
      ask({disposition: 'method', objectId: LOADER, methodName, methodArguments});
  await ask({disposition: 'createLoader', objectId: LOADER});
  let written;
  for await (const text of createReadStream(snapshotPath, {encoding: 'utf8', highWaterMark: 1 << 20})) {
    await written;
    written = tellLoader('write', text);
  }
  await tellLoader('close');
  await ask({disposition: 'factory', objectId: LOADER, newObjectId: SNAPSHOT,
             methodName: 'buildSnapshot', methodArguments: []}, [port]);
}

async function writeSizes(ask) {
  const [sizes, dominators, nodes, fieldCount, idField] = await Promise.all(
      ['retainedSizes', 'dominatorsTree', 'nodes', 'nodeFieldCount', 'nodeIdOffset'].map(
          methodName => ask({disposition: 'getter', objectId: SNAPSHOT, methodName})));
  const idOf = ordinal => nodes[ordinal * fieldCount + idField];
  const file = createWriteStream(sizesPath);
  file.write('id,retained_bytes,dominator_id\n');
  for (const [ordinal, size] of sizes.entries()) {
    if (!file.write(`${idOf(ordinal)},${size},${idOf(dominators[ordinal])}\n`)) {
      await once(file, 'drain');
    }
  }
  await once(file.end(), 'finish');
}

const [askPrimary, askSecondary] = await Promise.all([startWorker(), startWorker()]);
const channel = new MessageChannel();
askSecondary({disposition: 'setupForSecondaryInit', objectId: LOADER}, [channel.port2]);
const start = performance.now();
await load(askPrimary, channel.port1);
console.log((performance.now() - start).toFixed(0));
if (sizesPath) {
  await writeSizes(askPrimary);
}
process.exit(0);
