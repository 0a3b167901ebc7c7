// A client of Berth's HTTP port, for browsers and for Node.
import { createClient, type Client, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport, type ConnectTransportOptions } from "@connectrpc/connect-web";

import { AuditService } from "./gen/berth/v1/audit_pb.js";
import { GateService } from "./gen/berth/v1/gate_pb.js";
import { UpgradeService } from "./gen/berth/v1/upgrade_pb.js";
import { HistoryService } from "./gen/berth/v1/history_pb.js";
import { InventoryService } from "./gen/berth/v1/inventory_pb.js";
import { PlacementService } from "./gen/berth/v1/placement_pb.js";
import { ReservationService } from "./gen/berth/v1/reservation_pb.js";
import { StandingService } from "./gen/berth/v1/standing_pb.js";
import { WhatIfService } from "./gen/berth/v1/whatif_pb.js";

export { create, toJson, type MessageInitShape } from "@bufbuild/protobuf";
export { timestampDate } from "@bufbuild/protobuf/wkt";
export { Code, ConnectError } from "@connectrpc/connect";

export * from "./gen/berth/v1/audit_pb.js";
export * from "./gen/berth/v1/errors_pb.js";
export * from "./gen/berth/v1/explanation_pb.js";
export * from "./gen/berth/v1/gate_pb.js";
export * from "./gen/berth/v1/growth_pb.js";
export * from "./gen/berth/v1/upgrade_pb.js";
export * from "./gen/berth/v1/history_pb.js";
export * from "./gen/berth/v1/inventory_pb.js";
export * from "./gen/berth/v1/nodes_pb.js";
export * from "./gen/berth/v1/objects_pb.js";
export * from "./gen/berth/v1/placement_pb.js";
export * from "./gen/berth/v1/reservation_pb.js";
export * from "./gen/berth/v1/standing_pb.js";
export * from "./gen/berth/v1/status_pb.js";
export * from "./gen/berth/v1/verdict_pb.js";
export * from "./gen/berth/v1/whatif_pb.js";

/** Connect-Web's options, of which only `baseUrl` is required, and a token. */
export interface BerthOptions extends ConnectTransportOptions {
  /** A bearer token, or a function that is asked for one before each call. */
  token?: string | (() => string | undefined | Promise<string | undefined>);
}

/** Berth's services. A call that has no answer throws a `ConnectError`. */
export interface Berth {
  /** Stores, lists and watches objects. `import` needs gRPC: use `apply`. */
  inventory: Client<typeof InventoryService>;
  /** Says where pods would run, and why. */
  placement: Client<typeof PlacementService>;
  /** Lists, renews and releases the room that `placement.schedule` reserves. */
  reservation: Client<typeof ReservationService>;
  /** Plays changes out, and plans nodes. */
  whatIf: Client<typeof WhatIfService>;
  /** Reads what changed, and who changed it. */
  history: Client<typeof HistoryService>;
  /** Says what is unsafe, and who may do what. */
  audit: Client<typeof AuditService>;
  /** Says whether a whole release would run. */
  gate: Client<typeof GateService>;
  /** Plays the replacement of a pool's nodes. */
  upgrade: Client<typeof UpgradeService>;
  /** Says what needs attention now. */
  standing: Client<typeof StandingService>;
}

/** Returns a client. It makes no request until the first call. */
export function createBerth({ token, interceptors = [], ...options }: BerthOptions): Berth {
  const authorize: Interceptor = (next) => async (request) => {
    const value = typeof token === "function" ? await token() : token;
    if (value) request.header.set("Authorization", `Bearer ${value}`);
    return next(request);
  };
  const transport = createConnectTransport({ useBinaryFormat: true, ...options, interceptors: [...interceptors, authorize] });
  return {
    inventory: createClient(InventoryService, transport),
    placement: createClient(PlacementService, transport),
    reservation: createClient(ReservationService, transport),
    whatIf: createClient(WhatIfService, transport),
    history: createClient(HistoryService, transport),
    audit: createClient(AuditService, transport),
    gate: createClient(GateService, transport),
    upgrade: createClient(UpgradeService, transport),
    standing: createClient(StandingService, transport),
  };
}
