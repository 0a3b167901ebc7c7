package server

import (
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionv1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/dispatch"
	"github.com/berthproject/berth/server/internal/handlers"
	"github.com/berthproject/berth/server/internal/traffic"
	"github.com/berthproject/berth/server/internal/transport"
)

// methods is the one table of what is served, on both ports. A row has a method's
// handler, its lane, who may call it, and the rights of which they need one.
func (s *Server) methods(stopping <-chan struct{}) []transport.Method {
	var (
		placement    = &handlers.PlacementService{Questions: s.questions, Inventory: s.inventory, Recorder: s.recorder, Checks: handlers.NewChecks()}
		reservations = &handlers.ReservationService{Inventory: s.inventory}
		whatIf       = &handlers.WhatIfService{Questions: s.questions}
		objects      = &handlers.InventoryService{Questions: s.questions, Inventory: s.inventory, Link: s.link, Stopping: stopping}
		history      = &handlers.HistoryService{Questions: s.questions, Inventory: s.inventory}
		audit        = &handlers.AuditService{Questions: s.questions}
		gate         = &handlers.GateService{Questions: s.questions}
		upgrade      = &handlers.UpgradeService{Questions: s.questions}
		standing     = &handlers.StandingService{Answers: s.standing}
		builtIn      transport.Handler // grpc-go's own
	)
	const (
		uncounted, quick, heavy  = traffic.Uncounted, traffic.Quick, traffic.Heavy
		clusterWide, byNamespace = dispatch.ClusterWide, dispatch.ByNamespace
	)
	return []transport.Method{
		row(berthv1.PlacementService_Schedule_FullMethodName, transport.Unary(placement.Schedule), quick, byNamespace, access.Ask), // to reserve, Reserve instead
		row(berthv1.PlacementService_Explain_FullMethodName, transport.Unary(placement.Explain), quick, byNamespace, access.Ask),
		row(berthv1.PlacementService_Assess_FullMethodName, transport.Unary(placement.Assess), quick, byNamespace, access.Ask),

		row(berthv1.ReservationService_ListReservations_FullMethodName, transport.Unary(reservations.ListReservations), quick, byNamespace, access.Reserve, access.Read), // Read only cluster-wide
		row(berthv1.ReservationService_Renew_FullMethodName, transport.Unary(reservations.Renew), uncounted, byNamespace, access.Reserve),
		row(berthv1.ReservationService_Release_FullMethodName, transport.Unary(reservations.Release), uncounted, byNamespace, access.Reserve),

		row(berthv1.WhatIfService_WhatIf_FullMethodName, transport.Unary(whatIf.WhatIf), heavy, clusterWide, access.Ask),
		row(berthv1.WhatIfService_Capacity_FullMethodName, transport.Unary(whatIf.Capacity), heavy, byNamespace, access.Ask),
		row(berthv1.WhatIfService_Resilience_FullMethodName, transport.ServerStream(whatIf.Resilience), heavy, clusterWide, access.Ask),
		row(berthv1.WhatIfService_Rollout_FullMethodName, transport.Unary(whatIf.Rollout), heavy, clusterWide, access.Ask),
		row(berthv1.WhatIfService_Provision_FullMethodName, transport.Unary(whatIf.Provision), heavy, clusterWide, access.Ask),
		row(berthv1.WhatIfService_RankOffers_FullMethodName, transport.Unary(whatIf.RankOffers), quick, clusterWide, access.Ask),
		row(berthv1.WhatIfService_Consolidate_FullMethodName, transport.Unary(whatIf.Consolidate), heavy, clusterWide, access.Ask),

		row(berthv1.GateService_Gate_FullMethodName, transport.Unary(gate.Gate), heavy, byNamespace, access.Ask),
		row(berthv1.UpgradeService_Upgrade_FullMethodName, transport.Unary(upgrade.Upgrade), heavy, clusterWide, access.Ask),

		row(berthv1.StandingService_Standing_FullMethodName, transport.Unary(standing.Standing), uncounted, byNamespace, access.Ask, access.Read), // Read only cluster-wide

		// These two then need whatever their objects demand.
		row(berthv1.InventoryService_Apply_FullMethodName, transport.Unary(objects.Apply), uncounted, clusterWide, access.WriteObjects, access.WriteNodes),
		row(berthv1.InventoryService_Import_FullMethodName, transport.ClientStream(objects.Import), traffic.Imports, clusterWide, access.WriteObjects, access.WriteNodes),

		row(berthv1.InventoryService_Get_FullMethodName, transport.Unary(objects.Get), quick, clusterWide, access.Read),
		row(berthv1.InventoryService_List_FullMethodName, transport.Unary(objects.List), quick, clusterWide, access.Read),
		row(berthv1.InventoryService_Nodes_FullMethodName, transport.Unary(objects.Nodes), quick, clusterWide, access.Read),
		row(berthv1.InventoryService_Watch_FullMethodName, transport.Subscription(objects.Watch), traffic.Watchers, clusterWide, access.Read),
		row(berthv1.InventoryService_Status_FullMethodName, transport.Unary(objects.Status), uncounted, clusterWide, access.Read),
		row(berthv1.InventoryService_Backup_FullMethodName, transport.ServerStream(objects.Backup), uncounted, clusterWide, access.Administer),
		row(berthv1.InventoryService_Check_FullMethodName, transport.Unary(objects.Check), uncounted, clusterWide, access.Administer),

		row(berthv1.HistoryService_History_FullMethodName, transport.Unary(history.History), quick, clusterWide, access.Read),
		row(berthv1.HistoryService_RevisionAt_FullMethodName, transport.Unary(history.RevisionAt), uncounted, clusterWide, access.Read),
		row(berthv1.HistoryService_Diff_FullMethodName, transport.ServerStream(history.Diff), heavy, clusterWide, access.Read),
		row(berthv1.HistoryService_Export_FullMethodName, transport.ServerStream(history.Export), heavy, clusterWide, access.Read),
		row(berthv1.HistoryService_Blame_FullMethodName, transport.Unary(history.Blame), heavy, clusterWide, access.Read),
		row(berthv1.HistoryService_Replay_FullMethodName, transport.Unary(history.Replay), heavy, clusterWide, access.Read),

		row(berthv1.AuditService_Audit_FullMethodName, transport.Unary(audit.Audit), heavy, clusterWide, access.Read),
		row(berthv1.AuditService_CanI_FullMethodName, transport.Unary(audit.CanI), quick, clusterWide, access.Read),
		row(berthv1.AuditService_WhoCan_FullMethodName, transport.Unary(audit.WhoCan), quick, clusterWide, access.Read),
		row(berthv1.AuditService_CanReach_FullMethodName, transport.Unary(audit.CanReach), quick, clusterWide, access.Read),

		// Probes and load balancers have no credentials.
		row(healthv1.Health_Check_FullMethodName, builtIn, uncounted, dispatch.Anyone),
		row(healthv1.Health_List_FullMethodName, builtIn, uncounted, dispatch.Anyone),
		row(healthv1.Health_Watch_FullMethodName, builtIn, uncounted, dispatch.Anyone),

		row(reflectionv1.ServerReflection_ServerReflectionInfo_FullMethodName, builtIn, uncounted, dispatch.Known),
		row(reflectionv1alpha.ServerReflection_ServerReflectionInfo_FullMethodName, builtIn, uncounted, dispatch.Known),
	}
}

func row(name string, handler transport.Handler, lane traffic.Lane, callers dispatch.Callers, rights ...access.Right) transport.Method {
	return transport.Method{Name: name, Handler: handler, Terms: dispatch.Terms{Callers: callers, Rights: rights, Lane: lane}}
}
