// Package faults reads the switches that change how the service uses its databases.
package faults

import (
	"fmt"
	"slices"
	"strings"
)

// A Switch names one change in behaviour.
type Switch string

// The switches. The last two are harmless.
const (
	ScansUnindexed  Switch = "scans-unindexed"
	ReferenceLower  Switch = "reference-lower"
	LiveTotals      Switch = "live-totals"
	GaplessLabels   Switch = "gapless-labels"
	StopByStop      Switch = "stop-by-stop"
	RoleLimit       Switch = "role-limit"
	NumericInvoice  Switch = "numeric-invoice"
	ExportOffset    Switch = "export-offset"
	ChargeInTx      Switch = "charge-in-tx"
	LockedReconcile Switch = "locked-reconcile"
	PaidPerInvoice  Switch = "paid-per-invoice"
	CourierKeys     Switch = "courier-keys"
	WholeTariff     Switch = "whole-tariff"
	LockerByLocker  Switch = "locker-by-locker"
	DepotScan       Switch = "depot-scan"
	VolumeReport    Switch = "volume-report"
)

var known = []Switch{
	ScansUnindexed, ReferenceLower, LiveTotals, GaplessLabels, StopByStop, RoleLimit,
	NumericInvoice, ExportOffset, ChargeInTx, LockedReconcile, PaidPerInvoice,
	CourierKeys, WholeTariff, LockerByLocker, DepotScan, VolumeReport,
}

// Set holds the switches that are on.
type Set map[Switch]bool

// Parse reads a comma-separated list of switches. An unknown name is an error.
func Parse(list string) (Set, error) {
	set := Set{}
	for name := range strings.SplitSeq(list, ",") {
		s := Switch(strings.TrimSpace(name))
		if s == "" {
			continue
		}
		if !slices.Contains(known, s) {
			return nil, fmt.Errorf("unknown switch %q in FAULTS", s)
		}
		set[s] = true
	}
	return set, nil
}
