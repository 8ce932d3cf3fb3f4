// Evaluates a flag of each type through OpenFeature's provider, and prints the results.
// Usage: node flags.js URL TOKEN
const { OFREPProvider } = require("@openfeature/ofrep-provider");
const { OpenFeature } = require("@openfeature/server-sdk");

/** @type {(baseUrl: string, token: string) => Promise<void>} */
async function main(baseUrl, token) {
  await OpenFeature.setProviderAndWait(new OFREPProvider({ baseUrl, headers: [["Authorization", `Bearer ${token}`]] }));
  const client = OpenFeature.getClient();
  for (const arm of ["a", "b"]) {
    const user = { targetingKey: `node-${arm}`, eligible: [arm] };
    for (const details of [
      await client.getStringDetails("colour", "fallback", user),
      await client.getBooleanDetails("banner", false, user),
      await client.getNumberDetails("price", 0, user),
      await client.getNumberDetails("results", 0, user),
      await client.getObjectDetails("prompt", {}, user),
    ]) {
      console.log(JSON.stringify([details.flagKey, details.variant, details.value, details.errorMessage]));
    }
  }
}

main(process.argv[2], process.argv[3]);
