// Every supported operation, through Svix's JavaScript SDK.
//
// Takes a server's URL, a token and the SDK's package.
// The server may send to loopback, and tries twice, a second apart.

const assert = require("node:assert/strict");
const { randomUUID } = require("node:crypto");
const { on, once } = require("node:events");
const { createServer } = require("node:http");
const { text } = require("node:stream/consumers");
const { test } = require("node:test");

const [serverUrl, token, sdk = "svix"] = process.argv.slice(2);
const { Svix, Webhook, messageInRaw } = require(sdk);
const isFirstMajor = sdk === "svix-1";
const [upsert, setHeaders, eventTypes, throttleRate] = isFirstMajor
  ? ["update", "updateHeaders", "filterTypes", "rateLimit"]
  : ["upsert", "setHeaders", "eventTypes", "throttleRate"];
const secret = "whsec_" + "c2VjcmV0".repeat(4);
const svix = new Svix(token, { serverUrl });
const unique = () => "t" + randomUUID();
const ids = (page) => page.data.map((item) => item.id).sort();
const refused = (code, call) => assert.rejects(call, { code });
const has = (object, fields) => assert.deepEqual(object, { ...object, ...fields });

async function eventually(look) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline;) {
    if (await look()) return;
  }
  assert.fail("it never happened");
}

// Runs a test with an application, its endpoint `main` and the receiver behind that.
function scenario(name, run) {
  test(name, { timeout: 50_000 }, async (t) => {
    const receiver = createServer(async (request, response) => {
      const body = await text(request);
      response.writeHead(receiver.status).end("ok");
      receiver.emit("webhook", { headers: request.headers, body });
    });
    receiver.status = 200;
    await once(receiver.listen(0, "127.0.0.1"), "listening");
    t.after(() => receiver.close().closeAllConnections());
    const [webhooks, url, uid] = [on(receiver, "webhook"), `http://127.0.0.1:${receiver.address().port}/`, unique()];
    const app = (await svix.application.create({ name: "Acme", uid })).id;
    const endpoint = (await svix.endpoint.create(app, { url, secret, uid: "main", version: 1 })).id;
    const received = async () => (await webhooks.next()).value[0];
    const send = (fields, options) =>
      svix.message.create(uid, { eventType: "a.b", payload: { n: 1 }, ...fields }, options);
    const attempts = async (message, count) => {
      await eventually(async () => (await svix.messageAttempt.listByMsg(app, message)).data.length >= count);
      return (await svix.messageAttempt.listByMsg(app, message, { withContent: true })).data;
    };
    await run({ app, uid, endpoint, url, receiver, received, send, attempts });
  });
}

scenario("applications", async ({ app, uid }) => {
  has(await svix.application.get(uid), { id: app, name: "Acme" });
  await refused(409, svix.application.create({ name: "Other", uid }));
  has(await svix.application.getOrCreate({ name: "Other", uid }), { id: app });
  has(await svix.application.patch(uid, { metadata: { a: "b" } }), { name: "Acme", metadata: { a: "b" } });
  has(await svix.application[upsert](uid, { name: "New", uid }), { id: app, name: "New", metadata: {} });
  assert.ok(ids(await svix.application.list({ order: "descending" })).includes(app));
  await svix.application.delete(uid);
  await refused(404, svix.application.get(app));
  await svix.health.get();
});

scenario("endpoints", async ({ app, endpoint, url }) => {
  const name = (await svix.eventType.create({ name: unique(), description: "" })).name;
  has(await svix.endpoint.get(app, "main"), {
    id: endpoint,
    url,
    disabled: false,
    ...(isFirstMajor && { version: 1 }),
  });
  has(await svix.endpoint.patch(app, "main", { [eventTypes]: [name], [throttleRate]: 9 }), {
    [eventTypes]: [name],
    [throttleRate]: 9,
  });
  has(await svix.endpoint[upsert](app, "main", { url, disabled: true }), {
    id: endpoint,
    [eventTypes]: null,
    disabled: true,
  });
  const second = (await svix.endpoint.create(app, { url })).id;
  const first = await svix.endpoint.list(app, { limit: 1 });
  const rest = await svix.endpoint.list(app, { limit: 1, iterator: first.iterator });
  assert.deepEqual(
    [first.done, rest.done, [...ids(first), ...ids(rest)].sort()],
    [false, true, [endpoint, second].sort()],
  );
  await svix.endpoint.delete(app, second);
  await refused(404, svix.endpoint.get(app, second));
  await refused(422, svix.endpoint.create(app, { url: "nowhere" }));
});

scenario("secrets and headers", async ({ app, received, send }) => {
  const key = "whsec_" + "bmV3bmV3".repeat(4);
  await svix.endpoint.rotateSecret(app, "main", { key });
  has(await svix.endpoint.getSecret(app, "main"), { key });
  await svix.endpoint[setHeaders](app, "main", { headers: { "X-A": "1", "X-Api-Key": "k" } });
  await svix.endpoint.patchHeaders(app, "main", { headers: { "X-A": null, "X-B": "2" } });
  has(await svix.endpoint.getHeaders(app, "main"), { headers: { "X-B": "2" }, sensitive: ["X-Api-Key"] });
  const [message, { headers, body }] = [await send(), await received()];
  has(headers, { "svix-id": message.id, "x-b": "2", "x-api-key": "k" });
  // Both throw on a bad signature, and only the first returns the payload.
  const verified = isFirstMajor ? { n: 1 } : undefined;
  for (const each of [secret, key]) assert.deepEqual(new Webhook(each).verify(body, headers), verified);
});

scenario("event types", async ({ app, received }) => {
  const [name, schemas] = [unique(), { 1: { type: "object", examples: [{ id: 7 }] } }];
  has(await svix.eventType.create({ name, description: "First", schemas }), { name, schemas });
  await svix.endpoint.sendExample(app, "main", { eventType: name });
  has(await received(), { body: '{"id":7}' });
  has(await svix.eventType.patch(name, { deprecated: true }), { description: "First", deprecated: true });
  has(await svix.eventType[upsert](name, { description: "Second" }), { description: "Second", deprecated: false });
  assert.ok((await svix.eventType.list()).data.some((type) => type.name === name));
  await svix.eventType.delete(name);
  has(await svix.eventType.get(name), { archived: true });
});

scenario("messages", async ({ app, received, send }) => {
  await svix.message.create(app, messageInRaw("raw", '{ "a":  1.0 }'));
  has(await received(), { body: '{ "a":  1.0 }' });
  const [fields, options] = [{ eventId: "e1", channels: ["eu"] }, { idempotencyKey: unique() }];
  const message = await send(fields, options);
  assert.deepEqual(await send(fields, options), message);
  await refused(409, send(fields));
  has(await svix.message.get(app, "e1", { withContent: true }), { id: message.id, payload: { n: 1 }, ...fields });
  assert.deepEqual(ids(await svix.message.list(app, { eventTypes: ["a.b"], channel: "eu" })), [message.id]);
  await svix.message.expungeContent(app, message.id);
  has(await svix.message.get(app, message.id, { withContent: true }), { payload: { expired: true } });
});

scenario("attempts, recovery and resend", async ({ app, endpoint, url, receiver, send, attempts }) => {
  receiver.status = 410;
  const message = (await send()).id;
  const [last] = await attempts(message, 2);
  has(last, { status: 2, responseStatusCode: 410, response: "ok", endpointId: endpoint, msgId: message });
  assert.deepEqual(await svix.messageAttempt.get(app, message, last.id), last);
  assert.equal((await svix.messageAttempt.listByEndpoint(app, "main", { status: 2 })).data.length, 2);
  assert.deepEqual(ids(await svix.messageAttempt.listAttemptedMessages(app, "main", { status: 2 })), [message]);
  assert.deepEqual(ids(await svix.messageAttempt.listAttemptedDestinations(app, message)), [endpoint]);

  receiver.status = 200;
  has(await svix.endpoint.recover(app, "main", { since: new Date(Date.now() - 3_600_000) }), { status: "running" });
  has((await attempts(message, 3))[0], { status: 0, triggerType: 1 });
  has(await svix.endpoint.getStats(app, "main"), { success: 1, sending: 0 });
  await svix.messageAttempt.resend(app, message, "main");
  await attempts(message, 4);
  const late = (await svix.endpoint.create(app, { url, channels: ["other"] })).id;
  await svix.messageAttempt.resend(app, message, late);
  has((await attempts(message, 5))[0], { endpointId: late, triggerType: 1 });
});

scenario("portal access", async ({ app, endpoint }) => {
  const customer = new Svix((await svix.authentication.appPortalAccess(app, {})).token, { serverUrl });
  assert.deepEqual(ids(await customer.endpoint.list(app)), [endpoint]);
  await refused(403, customer.application.delete(app));
});
