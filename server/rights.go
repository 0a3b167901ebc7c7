package server

import (
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionv1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/access"
)

// need is what a method demands of a caller before its request is read.
type need struct {
	open  bool           // nothing at all
	oneOf []access.Right // in all namespaces; if it is empty, only to be known
}

func right(oneOf ...access.Right) need { return need{oneOf: oneOf} }

var (
	nothing = need{open: true}
	known   = need{}
	// byNamespace leaves the right to the handler, which alone can tell the namespaces.
	// One that takes a workload gets that from question, and must call conceal.
	byNamespace = need{}
)

// needs has a line for each method. Under access control, one that has none is closed.
var needs = map[string]need{
	berthv1.PlacementService_Schedule_FullMethodName: byNamespace,
	berthv1.PlacementService_Explain_FullMethodName:  byNamespace,
	berthv1.PlacementService_Assess_FullMethodName:   byNamespace,

	berthv1.ReservationService_ListReservations_FullMethodName: byNamespace,
	berthv1.ReservationService_Renew_FullMethodName:            byNamespace,
	berthv1.ReservationService_Release_FullMethodName:          byNamespace,

	berthv1.WhatIfService_Capacity_FullMethodName:    byNamespace,
	berthv1.WhatIfService_WhatIf_FullMethodName:      right(access.Ask),
	berthv1.WhatIfService_Resilience_FullMethodName:  right(access.Ask),
	berthv1.WhatIfService_Rollout_FullMethodName:     right(access.Ask),
	berthv1.WhatIfService_Provision_FullMethodName:   right(access.Ask),
	berthv1.WhatIfService_RankOffers_FullMethodName:  right(access.Ask),
	berthv1.WhatIfService_Consolidate_FullMethodName: right(access.Ask),

	berthv1.InventoryService_Apply_FullMethodName:  right(access.WriteObjects, access.WriteNodes), // then as the objects demand
	berthv1.InventoryService_Import_FullMethodName: right(access.WriteObjects, access.WriteNodes),
	berthv1.InventoryService_Get_FullMethodName:    right(access.Read),
	berthv1.InventoryService_List_FullMethodName:   right(access.Read),
	berthv1.InventoryService_Nodes_FullMethodName:  right(access.Read),
	berthv1.InventoryService_Watch_FullMethodName:  right(access.Read),
	berthv1.InventoryService_Status_FullMethodName: right(access.Read),
	berthv1.InventoryService_Backup_FullMethodName: right(access.Administer),
	berthv1.InventoryService_Check_FullMethodName:  right(access.Administer),

	berthv1.HistoryService_History_FullMethodName:    right(access.Read),
	berthv1.HistoryService_RevisionAt_FullMethodName: right(access.Read),
	berthv1.HistoryService_Diff_FullMethodName:       right(access.Read),
	berthv1.HistoryService_Export_FullMethodName:     right(access.Read),
	berthv1.HistoryService_Blame_FullMethodName:      right(access.Read),
	berthv1.HistoryService_Replay_FullMethodName:     right(access.Read),

	berthv1.AuditService_Audit_FullMethodName:    right(access.Read),
	berthv1.AuditService_CanI_FullMethodName:     right(access.Read),
	berthv1.AuditService_WhoCan_FullMethodName:   right(access.Read),
	berthv1.AuditService_CanReach_FullMethodName: right(access.Read),

	// Probes and load balancers have no credentials.
	healthv1.Health_Check_FullMethodName: nothing,
	healthv1.Health_List_FullMethodName:  nothing,
	healthv1.Health_Watch_FullMethodName: nothing,

	reflectionv1.ServerReflection_ServerReflectionInfo_FullMethodName:      known,
	reflectionv1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: known,
}
