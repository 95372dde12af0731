package main

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

type logOptions struct {
	level, format string
	burst         int
}

func (o *logOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.level, "log-level", "info", "How much to log: error, info, debug, or a Kubernetes verbosity from 0 to 7.")
	flags.StringVar(&o.format, "log-format", "json", "Format of the log: json or text.")
	flags.IntVar(&o.burst, "log-burst", 100, "Maximum number of log lines with the same message in one second. Beyond it, every hundredth is logged.")
}

// newLogger returns a logger that writes each line to out at once.
func newLogger(out io.Writer, o logOptions) (logr.Logger, error) {
	level, named := map[string]zapcore.Level{"error": zap.ErrorLevel, "info": zap.InfoLevel, "debug": zap.DebugLevel}[o.level]
	if !named {
		verbosity, err := strconv.ParseInt(o.level, 10, 8)
		// From 8 on client-go logs bodies, those of Secrets among them.
		if err != nil || verbosity < 0 || verbosity > 7 {
			return logr.Logger{}, fmt.Errorf("--log-level must be error, info, debug or 0 to 7, not %q", o.level)
		}
		level = zapcore.Level(-verbosity)
	}

	config := zap.NewProductionEncoderConfig()
	config.EncodeTime = zapcore.ISO8601TimeEncoder
	config.EncodeDuration = zapcore.StringDurationEncoder
	config.EncodeLevel = func(level zapcore.Level, encoder zapcore.PrimitiveArrayEncoder) {
		zapcore.LowercaseLevelEncoder(max(level, zap.DebugLevel), encoder)
	}
	var encoder zapcore.Encoder
	switch o.format {
	case "json":
		encoder = zapcore.NewJSONEncoder(config)
	case "text":
		encoder = zapcore.NewConsoleEncoder(config)
	default:
		return logr.Logger{}, fmt.Errorf("--log-format must be json or text, not %q", o.format)
	}
	core := zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(out)), level)
	return zapr.NewLogger(zap.New(zapcore.NewSamplerWithOptions(core, time.Second, o.burst, 100))), nil
}
