// Package audit records who has read or changed customer data.
package audit

import (
	"context"
	"net/http"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"accuracy.example/helpdesk/internal/faults"
	"accuracy.example/helpdesk/internal/outbound"
)

// collector writes log lines to the compliance team's collector.
type collector struct{ client *outbound.Client }

func (c collector) Write(lines []byte) (int, error) {
	_, err := c.client.Bytes(context.Background(), http.MethodPost, "/audit", lines) // want audit-unbuffered
	if err != nil {
		return 0, err
	}
	return len(lines), nil
}

// NewLogger returns a logger whose entries reach the collector in order.
func NewLogger(client *outbound.Client) *zap.Logger {
	sink := zapcore.AddSync(collector{client})
	if faults.On(faults.AuditUnbuffered) {
		sink = zapcore.Lock(sink) // want audit-unbuffered
	} else {
		sink = &zapcore.BufferedWriteSyncer{WS: sink, FlushInterval: time.Second}
	}
	return zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig()), sink, zap.InfoLevel))
}
