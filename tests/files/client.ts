import createClient from "openapi-fetch";
import type { paths } from "./gerede.js";

export async function voteAndRead(baseUrl: string): Promise<number> {
  const client = createClient<paths>({ baseUrl });
  const written = await client.POST("/v1/opinions", {
    body: { source: "scout", claim: "db/is down", vote: true },
  });
  if (written.error) throw new Error(written.error.detail);
  const read = await client.GET("/v1/claims/{claim}", {
    params: { path: { claim: "db/is down" }, query: { after: written.data.ids[0] } },
  });
  if (read.error) throw new Error(read.error.detail);
  return read.data.fused.belief;
}

export function mistakes(client: ReturnType<typeof createClient<paths>>) {
  // @ts-expect-error: an opinion needs a claim
  client.POST("/v1/opinions", { body: { vote: true } });
  // @ts-expect-error: among other kinds, a record names its own
  client.POST("/v1/records", { body: { claim: "db", vote: true } });
}
