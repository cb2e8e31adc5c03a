import { randomInt } from "node:crypto";
import type Docker from "dockerode";
import { messageOf } from "../base/errors.js";
import type { Engine } from "./engine.js";

const TRIES = 20;

/** Podman's Docker API always gives the host an address on the bridge, for its name server. Its own API need not. */
function createInPodman(api: Docker, options: object): Promise<unknown> {
  const request = { path: "/v4.0.0/libpod/networks/create", method: "POST", statusCodes: { 200: true }, options };
  return new Promise((resolve, reject) =>
    api.modem.dial(request, (error, answer) => (error ? reject(error) : resolve(answer))),
  );
}

/**
 * A bridge with no route out, on which the host has no address, so that not even the host's own services can be
 * reached. Returns the first three numbers of its addresses.
 */
export function createClosedNetwork(engine: Engine, name: string, labels: Record<string, string>): Promise<string> {
  return engine.call("creating an internal network", async (api) => {
    for (let tries = 1; ; tries++) {
      const prefix = `10.${randomInt(200, 250)}.${randomInt(256)}`;
      const subnet = `${prefix}.0/24`;
      try {
        if (engine.kind === "podman")
          await createInPodman(api, { name, labels, internal: true, dns_enabled: false, subnets: [{ subnet }] });
        else
          await api.createNetwork({
            Name: name,
            Labels: labels,
            Internal: true,
            IPAM: { Driver: "default", Config: [{ Subnet: subnet }] },
            Options: { "com.docker.network.bridge.inhibit_ipv4": "true" },
          });
        return prefix;
      } catch (error) {
        if (tries === TRIES || !/overlap|already used/i.test(messageOf(error))) throw error;
      }
    }
  });
}

/** Removes the networks and volumes with this label that `isLeft`. Their containers must have gone. */
export function removeNetworksAndVolumes(
  engine: Engine,
  label: string,
  isLeft: (labels: Record<string, string>) => boolean,
): Promise<unknown> {
  const filters = { label: [label] };
  return engine.call("removing networks and volumes", async (api) => {
    const [networks, { Volumes }] = await Promise.all([api.listNetworks({ filters }), api.listVolumes({ filters })]);
    // One that is still in use, or that another command is removing, is left for the next sweep.
    return Promise.allSettled([
      ...networks.filter(({ Labels }) => isLeft(Labels ?? {})).map(({ Name }) => api.getNetwork(Name).remove()),
      ...(Volumes ?? []).filter(({ Labels }) => isLeft(Labels ?? {})).map(({ Name }) => api.getVolume(Name).remove()),
    ]);
  });
}
