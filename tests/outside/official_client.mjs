// Lists the tools of `vaultrun mcp` and makes the given calls, with the official TypeScript client.
// Usage: node official_client.mjs SDK_FOLDER VAULTRUN CALLS_AS_JSON
const [sdk, command, calls] = process.argv.slice(2);
const { Client } = await import(`${sdk}/dist/esm/client/index.js`);
const { StdioClientTransport } = await import(`${sdk}/dist/esm/client/stdio.js`);

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }));
const { tools } = await client.listTools();
const results = [];
for (const call of JSON.parse(calls)) results.push(await client.callTool(call));
await client.close();
console.log(JSON.stringify({ tools, results }));
