// The service worker. It keeps the site's own files, and never a model. The build fills in the three constants.
declare const self: ServiceWorkerGlobalScope;
declare const SITE_VERSION: string;
declare const FILES_KEPT_AT_ONCE: string[];
/** ONNX Runtime is large, and many users never need it. */
declare const FILES_KEPT_ON_USE: string[];

const { scope } = self.registration;
const cacheName = `${scope} ${SITE_VERSION}`;
const addresses = new Set([...FILES_KEPT_AT_ONCE, ...FILES_KEPT_ON_USE].map((file) => new URL(file, scope).href));

async function removeOlderCaches(): Promise<void> {
  const older = (await caches.keys()).filter((name) => name.startsWith(`${scope} `) && name !== cacheName);
  await Promise.all(older.map((name) => caches.delete(name)));
}

/** Every other file has a hash in its path, so only the page itself can be out of date. */
async function respond(request: Request, address: string): Promise<Response> {
  const cache = await caches.open(cacheName);
  const kept = await cache.match(address, { ignoreVary: true });
  if (request.mode === "navigate") return fetch(request).catch(() => kept ?? Response.error());
  if (kept) return kept;
  const response = await fetch(request);
  if (response.ok) void cache.put(address, response.clone());
  return response;
}

self.addEventListener("install", (event) => {
  const requests = FILES_KEPT_AT_ONCE.map((file) => new Request(file, { cache: "no-cache" }));
  event.waitUntil(caches.open(cacheName).then((cache) => cache.addAll(requests)));
});

self.addEventListener("activate", (event) => event.waitUntil(removeOlderCaches().then(() => self.clients.claim())));

self.addEventListener("fetch", (event) => {
  const address = event.request.url.replace(/(index\.html)?([?#].*)?$/, "");
  if (addresses.has(address)) event.respondWith(respond(event.request, address));
});

export {};
