BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
CREATE TABLE calls (
	"key" INTEGER NOT NULL,
	turns_scored INTEGER NOT NULL,
	turns_angry INTEGER NOT NULL,
	escalations INTEGER NOT NULL,
	tags BLOB NOT NULL,
	tally BLOB NOT NULL,
	call_id TEXT NOT NULL,
	started_us BIGINT NOT NULL,
	updated_us BIGINT NOT NULL,
	kept_from_us BIGINT NOT NULL,
	duration_s DOUBLE NOT NULL,
	peak_probability DOUBLE NOT NULL,
	reason TEXT,
	PRIMARY KEY ("key")
);
INSERT INTO "calls" VALUES(1860454003508112844,3,2,1,X'9020724374EBED2BD4556D57E48B9C68E626DCC32DCE95BFF845E8AA3B8EAE0A038A65F8048CC92C10B15FA8295C111B210A5288C66E1EDC2DF61405BF76EF6545713EABE9D4EEC54874C028D48A44015B2621DBA1FA3F95691052036390AC94',X'000000600000008100000042000000450000004D','angry',1774267200000000,1774267208000000,1774267200000000,8.0,0.9,'hangup');
INSERT INTO "calls" VALUES(1860544600473966486,1,0,0,X'8FC62E6586D36DD8C8F5DE731DF479970A17A960CD822CDB',X'0000000000000001','open',1774353600000000,1774353602000000,1774353600000000,2.0,0.1,NULL);
CREATE TABLE erasures (
	tag BIGINT NOT NULL,
	erased_us BIGINT NOT NULL,
	PRIMARY KEY (tag, erased_us)
);
CREATE TABLE escalations (
	call INTEGER NOT NULL,
	turn INTEGER NOT NULL,
	event TEXT NOT NULL,
	PRIMARY KEY (call, turn),
	FOREIGN KEY(call) REFERENCES calls ("key") ON DELETE CASCADE
)
 WITHOUT ROWID

;
INSERT INTO "escalations" VALUES(1860454003508112844,4,'{"type":"call.escalated","version":1,"call_id":"angry","time":"2026-03-23T12:00:08Z","turn":4,"level":0.6,"prompt":"pin"}');
CREATE TABLE origins (
	call INTEGER NOT NULL,
	platform TEXT NOT NULL,
	parameters TEXT NOT NULL,
	PRIMARY KEY (call),
	FOREIGN KEY(call) REFERENCES calls ("key") ON DELETE CASCADE
);
INSERT INTO "origins" VALUES(1860454003508112844,'twilio','{"tenant": "acme", "name": "Zo\u00eb"}');
INSERT INTO "origins" VALUES(1860544600473966486,'native','{}');
CREATE TABLE outbox (
	"key" INTEGER NOT NULL,
	receiver BIGINT NOT NULL,
	call_id TEXT NOT NULL,
	started_us BIGINT NOT NULL,
	created_us BIGINT NOT NULL,
	due_us BIGINT NOT NULL,
	tags BLOB NOT NULL,
	body TEXT NOT NULL,
	PRIMARY KEY ("key")
);
INSERT INTO "outbox" VALUES(1,-1239802533550193268,'angry',1774267200000000,1774267208000000,1774267209000000,X'E626DCC32DCE95BF45713EABE9D4EEC55B2621DBA1FA3F95','{"type":"call.ended","version":1,"call_id":"angry","time":"2026-03-23T12:00:08Z","id":"1774267208000-0","reason":"hangup","summary":{"duration_s":8.0,"turns_scored":3,"turns_skipped":1,"turns_angry":2,"peak_probability":0.9,"escalated":true},"prompt":"pin"}');
CREATE TABLE prompts (
	number INTEGER NOT NULL,
	tag BIGINT NOT NULL,
	name TEXT NOT NULL,
	PRIMARY KEY (number),
	UNIQUE (tag)
);
INSERT INTO "prompts" VALUES(1,5221009149626303489,'pin');
INSERT INTO "prompts" VALUES(2,7570641148118609044,'menu');
CREATE TABLE tags (
	call INTEGER NOT NULL,
	tag BIGINT NOT NULL,
	PRIMARY KEY (call, tag),
	FOREIGN KEY(call) REFERENCES calls ("key") ON DELETE CASCADE
)
 WITHOUT ROWID

;
INSERT INTO "tags" VALUES(1860454003508112844,-8061317698943193813);
INSERT INTO "tags" VALUES(1860544600473966486,-3966019310824687209);
INSERT INTO "tags" VALUES(1860454003508112844,-3146488540384486296);
INSERT INTO "tags" VALUES(1860454003508112844,-556783161069097462);
INSERT INTO "tags" VALUES(1860454003508112844,255128444802484524);
INSERT INTO "tags" VALUES(1860544600473966486,727236098073439451);
INSERT INTO "tags" VALUES(1860454003508112844,1202847751337677083);
INSERT INTO "tags" VALUES(1860454003508112844,2380806100416863964);
INSERT INTO "tags" VALUES(1860454003508112844,3311856590897213285);
INSERT INTO "tags" VALUES(1860454003508112844,5221009149626303489);
INSERT INTO "tags" VALUES(1860454003508112844,7570641148118609044);
CREATE TABLE turns (
	call INTEGER NOT NULL,
	turn INTEGER NOT NULL,
	event TEXT NOT NULL,
	PRIMARY KEY (call, turn),
	FOREIGN KEY(call) REFERENCES calls ("key") ON DELETE CASCADE
)
 WITHOUT ROWID

;
INSERT INTO "turns" VALUES(1860454003508112844,1,'{"type":"turn.scored","version":1,"call_id":"angry","time":"2026-03-23T12:00:02Z","turn":1,"start_s":1.0,"end_s":2.0,"prompt":"menu","probability":0.1,"angry":false,"level":0.1,"score":0.0,"contributions":{"bias":0.0},"model":"m"}');
INSERT INTO "turns" VALUES(1860454003508112844,2,'{"type":"turn.skipped","version":1,"call_id":"angry","time":"2026-03-23T12:00:04Z","turn":2,"start_s":3.0,"end_s":4.0,"prompt":"pin","reason":"tone"}');
INSERT INTO "turns" VALUES(1860454003508112844,3,'{"type":"turn.scored","version":1,"call_id":"angry","time":"2026-03-23T12:00:06Z","turn":3,"start_s":5.0,"end_s":6.0,"prompt":"pin","probability":0.9,"angry":true,"level":0.1,"score":0.0,"contributions":{"bias":0.0},"model":"m"}');
INSERT INTO "turns" VALUES(1860454003508112844,4,'{"type":"turn.scored","version":1,"call_id":"angry","time":"2026-03-23T12:00:08Z","turn":4,"start_s":7.0,"end_s":8.0,"prompt":"pin","probability":0.9,"angry":true,"level":0.1,"score":0.0,"contributions":{"bias":0.0},"model":"m"}');
INSERT INTO "turns" VALUES(1860544600473966486,1,'{"type":"turn.scored","version":1,"call_id":"open","time":"2026-03-24T12:00:02Z","turn":1,"start_s":1.0,"end_s":2.0,"probability":0.1,"angry":false,"level":0.1,"score":0.0,"contributions":{"bias":0.0},"model":"m"}');
CREATE UNIQUE INDEX calls_by_id ON calls (call_id, started_us);
CREATE INDEX calls_by_age ON calls (kept_from_us);
CREATE INDEX tags_by_tag ON tags (tag, call);
CREATE INDEX outbox_by_call ON outbox (call_id, receiver, created_us);
CREATE INDEX outbox_by_due ON outbox (receiver, due_us);
CREATE TABLE clip_audio (
	id TEXT NOT NULL,
	mulaw BLOB NOT NULL,
	PRIMARY KEY (id),
	FOREIGN KEY(id) REFERENCES clips (id) ON DELETE CASCADE
);
INSERT INTO "clip_audio" VALUES('00000000000000a1',X'FF9FFF1F');
INSERT INTO "clip_audio" VALUES('00000000000000a2',X'FF9FFF1F');
CREATE TABLE clips (
	id TEXT NOT NULL,
	call INTEGER,
	turn INTEGER NOT NULL,
	start_s DOUBLE NOT NULL,
	model TEXT NOT NULL,
	score DOUBLE NOT NULL,
	baseline_shift DOUBLE NOT NULL,
	alarm BOOLEAN NOT NULL,
	keep_chance DOUBLE NOT NULL,
	priority DOUBLE NOT NULL,
	cutoff DOUBLE NOT NULL,
	reach DOUBLE NOT NULL,
	twice BOOLEAN NOT NULL,
	wanted INTEGER NOT NULL,
	marked_angry BOOLEAN,
	size INTEGER NOT NULL,
	PRIMARY KEY (id),
	FOREIGN KEY(call) REFERENCES calls ("key") ON DELETE CASCADE
);
INSERT INTO "clips" VALUES('00000000000000a1',1860454003508112844,3,5.0,'m',1.5,-0.25,1,1.0,0.125,0.75,0.5,1,1,NULL,4);
INSERT INTO "clips" VALUES('00000000000000a2',1860454003508112844,4,7.0,'m',2.5,0.0,1,1.0,0.5,0.75,0.0,0,1,0,4);
CREATE TABLE labels (
	clip TEXT NOT NULL,
	rater TEXT NOT NULL,
	label TEXT,
	time_us BIGINT NOT NULL,
	PRIMARY KEY (clip, rater),
	FOREIGN KEY(clip) REFERENCES clips (id) ON DELETE CASCADE
);
INSERT INTO "labels" VALUES('00000000000000a1','zoë','slightly angry',1774353700000000);
INSERT INTO "labels" VALUES('00000000000000a2','zoë',NULL,1774353700000000);
CREATE INDEX clips_by_call ON clips (call, turn);
CREATE INDEX clips_by_priority ON clips (priority);
CREATE INDEX labels_by_rater ON labels (rater);
COMMIT;
