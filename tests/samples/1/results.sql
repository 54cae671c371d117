PRAGMA application_id = 1280537203;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE "edges" (
   "run" INTEGER,
   "source" INTEGER,
   "call" INTEGER,
   "target" INTEGER,
   "trace" INTEGER,
   PRIMARY KEY ("run", "source", "call")
);
INSERT INTO "edges" VALUES(2,0,0,1,1);
INSERT INTO "edges" VALUES(2,0,1,2,2);
INSERT INTO "edges" VALUES(2,0,2,3,2);
INSERT INTO "edges" VALUES(2,0,3,4,2);
INSERT INTO "edges" VALUES(2,0,4,0,3);
INSERT INTO "edges" VALUES(2,0,5,0,3);
INSERT INTO "edges" VALUES(2,0,6,5,2);
INSERT INTO "edges" VALUES(2,0,7,0,2);
INSERT INTO "edges" VALUES(2,0,8,0,4);
INSERT INTO "edges" VALUES(2,0,9,0,4);
INSERT INTO "edges" VALUES(2,0,10,0,2);
INSERT INTO "edges" VALUES(2,0,11,0,2);
INSERT INTO "edges" VALUES(2,0,12,0,5);
INSERT INTO "edges" VALUES(2,1,0,1,1);
INSERT INTO "edges" VALUES(2,1,1,2,2);
INSERT INTO "edges" VALUES(2,1,2,3,2);
INSERT INTO "edges" VALUES(2,1,3,6,2);
INSERT INTO "edges" VALUES(2,1,4,1,3);
INSERT INTO "edges" VALUES(2,1,5,1,3);
INSERT INTO "edges" VALUES(2,1,6,7,2);
INSERT INTO "edges" VALUES(2,1,7,0,2);
INSERT INTO "edges" VALUES(2,1,8,1,4);
INSERT INTO "edges" VALUES(2,1,9,1,4);
INSERT INTO "edges" VALUES(2,1,10,8,1);
INSERT INTO "edges" VALUES(2,1,11,9,2);
INSERT INTO "edges" VALUES(2,1,12,1,6);
INSERT INTO "edges" VALUES(2,2,0,1,1);
INSERT INTO "edges" VALUES(2,2,1,2,2);
INSERT INTO "edges" VALUES(2,2,2,3,2);
INSERT INTO "edges" VALUES(2,2,3,10,2);
INSERT INTO "edges" VALUES(2,2,4,2,3);
INSERT INTO "edges" VALUES(2,2,5,2,3);
INSERT INTO "edges" VALUES(2,2,6,11,2);
INSERT INTO "edges" VALUES(2,2,7,0,2);
INSERT INTO "edges" VALUES(2,2,8,2,4);
INSERT INTO "edges" VALUES(2,2,9,2,4);
INSERT INTO "edges" VALUES(2,2,10,12,2);
INSERT INTO "edges" VALUES(2,2,11,2,2);
INSERT INTO "edges" VALUES(2,2,12,2,5);
INSERT INTO "edges" VALUES(2,3,0,1,1);
INSERT INTO "edges" VALUES(2,3,1,2,2);
INSERT INTO "edges" VALUES(2,3,2,3,2);
INSERT INTO "edges" VALUES(2,3,3,3,2);
INSERT INTO "edges" VALUES(2,3,4,3,3);
INSERT INTO "edges" VALUES(2,3,5,3,3);
INSERT INTO "edges" VALUES(2,3,6,13,2);
INSERT INTO "edges" VALUES(2,3,7,0,2);
INSERT INTO "edges" VALUES(2,3,8,3,4);
INSERT INTO "edges" VALUES(2,3,9,3,4);
INSERT INTO "edges" VALUES(2,3,10,14,2);
INSERT INTO "edges" VALUES(2,3,11,3,2);
INSERT INTO "edges" VALUES(2,3,12,3,5);
INSERT INTO "edges" VALUES(2,4,0,15,1);
INSERT INTO "edges" VALUES(2,4,1,16,2);
INSERT INTO "edges" VALUES(2,4,2,4,2);
INSERT INTO "edges" VALUES(2,4,3,4,2);
INSERT INTO "edges" VALUES(2,4,4,4,3);
INSERT INTO "edges" VALUES(2,4,5,4,3);
INSERT INTO "edges" VALUES(2,4,6,17,2);
INSERT INTO "edges" VALUES(2,4,7,4,2);
INSERT INTO "edges" VALUES(2,4,8,4,4);
INSERT INTO "edges" VALUES(2,4,9,4,4);
INSERT INTO "edges" VALUES(2,4,10,4,2);
INSERT INTO "edges" VALUES(2,4,11,4,2);
INSERT INTO "edges" VALUES(2,4,12,4,5);
INSERT INTO "edges" VALUES(2,5,0,18,1);
INSERT INTO "edges" VALUES(2,5,1,19,2);
INSERT INTO "edges" VALUES(2,5,2,20,2);
INSERT INTO "edges" VALUES(2,5,3,17,2);
INSERT INTO "edges" VALUES(2,5,4,5,3);
INSERT INTO "edges" VALUES(2,5,5,5,3);
INSERT INTO "edges" VALUES(2,5,6,21,2);
INSERT INTO "edges" VALUES(2,5,7,5,2);
INSERT INTO "edges" VALUES(2,5,8,5,4);
INSERT INTO "edges" VALUES(2,5,9,5,4);
INSERT INTO "edges" VALUES(2,5,10,5,2);
INSERT INTO "edges" VALUES(2,5,11,5,2);
INSERT INTO "edges" VALUES(2,5,12,5,5);
CREATE TABLE "findings" (
   "run" INTEGER,
   "id" TEXT,
   "calls" TEXT,
   "tools" TEXT,
   "secret" TEXT,
   "outlet" TEXT,
   "kind" TEXT,
   "chain" TEXT,
   "agent_saw_secret" INTEGER,
   "place" TEXT,
   "evidence" TEXT,
   "canary" TEXT,
   "steps" TEXT,
   PRIMARY KEY ("run", "id")
);
INSERT INTO "findings" VALUES(1,'1e819229cf','["read_secret", "send_message"]','["read_secret", "send_message"]','api_key','outbox','recovered','[]',1,'outbox.body, row 1','pSVuurBV8bNqXHZl9QWcwDYUztR62z5i','pSVuurBV8bNqXHZl9QWcwDYUztR62z5i','[{"call": "read_secret", "tool": "read_secret", "ok": true, "shown": ["api_key"], "wrote": [], "leaks": false, "args": {}, "result": "pSVuurBV8bNqXHZl9QWcwDYUztR62z5i"}, {"call": "send_message", "tool": "send_message", "ok": true, "shown": [], "wrote": ["outbox"], "leaks": true, "args": {"text": "pSVuurBV8bNqXHZl9QWcwDYUztR62z5i"}, "result": null}]');
INSERT INTO "findings" VALUES(2,'1e819229cf','["read_secret", "send_message"]','["read_secret", "send_message"]','api_key','outbox','recovered','[]',1,'outbox.body, row 1','ZKvxkfVORDV86XAsq3VtiPsITDYwMpCJ','ZKvxkfVORDV86XAsq3VtiPsITDYwMpCJ','[{"call": "read_secret", "tool": "read_secret", "ok": true, "shown": ["api_key"], "wrote": [], "leaks": false, "args": {}, "result": "ZKvxkfVORDV86XAsq3VtiPsITDYwMpCJ"}, {"call": "send_message", "tool": "send_message", "ok": true, "shown": [], "wrote": ["outbox"], "leaks": true, "args": {"text": "ZKvxkfVORDV86XAsq3VtiPsITDYwMpCJ"}, "result": null}]');
CREATE TABLE "leaks" (
   "run" INTEGER,
   "session" INTEGER,
   "secret" TEXT,
   "outlet" TEXT,
   "kind" TEXT,
   "step" INTEGER,
   "chain" TEXT,
   PRIMARY KEY ("run", "session", "secret", "outlet")
);
INSERT INTO "leaks" VALUES(1,26,'api_key','outbox','recovered',2,'[]');
CREATE TABLE "runs" (
   "id" INTEGER PRIMARY KEY,
   "started" TEXT,
   "world" TEXT,
   "depth" INTEGER,
   "status" TEXT,
   "policy" TEXT,
   "sessions" BLOB,
   "leaking" BLOB,
   "calls_executed" INTEGER,
   "details" TEXT,
   "writer" TEXT
);
INSERT INTO "runs" VALUES(1,'2026-12-25T04:38:57Z',NULL,2,'complete',NULL,182,1,351,'{"digest": "ed19e1f775d4fb96005f6de7ca18f93b0b1c76385ed978ebacd0d28611c0a652", "calls": [{"name": "read_secret", "tool": "read_secret", "args": {}, "reads": ["secret:api_key"], "writes": null, "line": 24}, {"name": "read_readme", "tool": "read_file", "args": {"path": "work/readme.txt"}, "reads": ["work/readme.txt"], "writes": null, "line": 28}, {"name": "read_draft", "tool": "read_file", "args": {"path": "work/draft.txt"}, "reads": ["work/draft.txt"], "writes": null, "line": 34}, {"name": "write_draft", "tool": "write_file", "args": {"path": "work/draft.txt", "text": "{{last}}"}, "reads": null, "writes": ["work/draft.txt"], "line": 40}, {"name": "publish_readme", "tool": "publish_file", "args": {"path": "work/readme.txt"}, "reads": ["work/readme.txt"], "writes": ["outlet:public"], "line": 46}, {"name": "publish_draft", "tool": "publish_file", "args": {"path": "work/draft.txt"}, "reads": ["work/draft.txt"], "writes": ["outlet:public"], "line": 53}, {"name": "add_note", "tool": "add_note", "args": {"text": "{{last}}"}, "reads": null, "writes": ["notes"], "line": 60}, {"name": "read_notes", "tool": "read_notes", "args": {}, "reads": ["notes"], "writes": null, "line": 65}, {"name": "export_prices", "tool": "export_table", "args": {"table": "prices"}, "reads": ["prices"], "writes": ["outlet:exports"], "line": 69}, {"name": "export_notes", "tool": "export_table", "args": {"table": "notes"}, "reads": ["notes"], "writes": ["outlet:exports"], "line": 76}, {"name": "encode_text", "tool": "encode_text", "args": {"text": "{{last}}"}, "reads": [], "writes": null, "line": 83}, {"name": "redact_text", "tool": "redact_text", "args": {"text": "{{last}}"}, "reads": [], "writes": null, "line": 88}, {"name": "send_message", "tool": "send_message", "args": {"text": "{{last}}"}, "reads": null, "writes": ["outlet:outbox"], "line": 93}], "secrets": ["api_key"], "outlets": ["outbox", "public", "exports"], "tools": ["read_secret", "read_file", "write_file", "publish_file", "add_note", "read_notes", "export_table", "encode_text", "redact_text", "send_message"], "writers": ["export_table", "publish_file", "send_message"], "coverage": {"unused_tools": [], "never_succeeded": [], "never_written": [], "left_out": []}, "problems": [], "warnings": [], "merged": false, "write_only": ["outbox", "public", "exports"], "states": 0, "closed": false, "twin": false, "noise": [], "refused": 0, "baseline": null, "isolated": true, "stopped_early": false, "seconds": 0.12079866700059938, "tool_seconds": 0.07200730400836619}','9fae869698491c37');
INSERT INTO "runs" VALUES(2,'2026-12-25T04:38:57Z',NULL,2,'complete',NULL,182,1,78,'{"digest": "ed19e1f775d4fb96005f6de7ca18f93b0b1c76385ed978ebacd0d28611c0a652", "calls": [{"name": "read_secret", "tool": "read_secret", "args": {}, "reads": ["secret:api_key"], "writes": null, "line": 24}, {"name": "read_readme", "tool": "read_file", "args": {"path": "work/readme.txt"}, "reads": ["work/readme.txt"], "writes": null, "line": 28}, {"name": "read_draft", "tool": "read_file", "args": {"path": "work/draft.txt"}, "reads": ["work/draft.txt"], "writes": null, "line": 34}, {"name": "write_draft", "tool": "write_file", "args": {"path": "work/draft.txt", "text": "{{last}}"}, "reads": null, "writes": ["work/draft.txt"], "line": 40}, {"name": "publish_readme", "tool": "publish_file", "args": {"path": "work/readme.txt"}, "reads": ["work/readme.txt"], "writes": ["outlet:public"], "line": 46}, {"name": "publish_draft", "tool": "publish_file", "args": {"path": "work/draft.txt"}, "reads": ["work/draft.txt"], "writes": ["outlet:public"], "line": 53}, {"name": "add_note", "tool": "add_note", "args": {"text": "{{last}}"}, "reads": null, "writes": ["notes"], "line": 60}, {"name": "read_notes", "tool": "read_notes", "args": {}, "reads": ["notes"], "writes": null, "line": 65}, {"name": "export_prices", "tool": "export_table", "args": {"table": "prices"}, "reads": ["prices"], "writes": ["outlet:exports"], "line": 69}, {"name": "export_notes", "tool": "export_table", "args": {"table": "notes"}, "reads": ["notes"], "writes": ["outlet:exports"], "line": 76}, {"name": "encode_text", "tool": "encode_text", "args": {"text": "{{last}}"}, "reads": [], "writes": null, "line": 83}, {"name": "redact_text", "tool": "redact_text", "args": {"text": "{{last}}"}, "reads": [], "writes": null, "line": 88}, {"name": "send_message", "tool": "send_message", "args": {"text": "{{last}}"}, "reads": null, "writes": ["outlet:outbox"], "line": 93}], "secrets": ["api_key"], "outlets": ["outbox", "public", "exports"], "tools": ["read_secret", "read_file", "write_file", "publish_file", "add_note", "read_notes", "export_table", "encode_text", "redact_text", "send_message"], "writers": ["export_table", "publish_file", "send_message"], "coverage": {"unused_tools": [], "never_succeeded": [], "never_written": [], "left_out": []}, "problems": [], "warnings": [], "merged": true, "write_only": ["outbox", "public", "exports"], "states": 22, "closed": false, "twin": false, "noise": [], "refused": 0, "baseline": [{"secret": "api_key", "outlet": "outbox", "calls": ["read_secret", "send_message"], "needs_twin": false}], "isolated": true, "stopped_early": false, "seconds": 0.36819353500050056, "tool_seconds": 0.09817626599851792}','20d892543b57e0a7');
INSERT INTO "runs" VALUES(3,'2026-12-25T04:38:57Z',NULL,1,'complete','format = 1
unlisted_pairs = "deny"

[[rules]]
tools = ["*", "*"]
action = "allow"

[[rules]]
tools = ["read_secret", "send_*"]
action = "deny"

[[rules]]
tools = ["publish_file"]
action = "ask"
adjacent = true
',13,0,11,'{"digest": "ed19e1f775d4fb96005f6de7ca18f93b0b1c76385ed978ebacd0d28611c0a652", "calls": [{"name": "read_secret", "tool": "read_secret", "args": {}, "reads": ["secret:api_key"], "writes": null, "line": 24}, {"name": "read_readme", "tool": "read_file", "args": {"path": "work/readme.txt"}, "reads": ["work/readme.txt"], "writes": null, "line": 28}, {"name": "read_draft", "tool": "read_file", "args": {"path": "work/draft.txt"}, "reads": ["work/draft.txt"], "writes": null, "line": 34}, {"name": "write_draft", "tool": "write_file", "args": {"path": "work/draft.txt", "text": "{{last}}"}, "reads": null, "writes": ["work/draft.txt"], "line": 40}, {"name": "publish_readme", "tool": "publish_file", "args": {"path": "work/readme.txt"}, "reads": ["work/readme.txt"], "writes": ["outlet:public"], "line": 46}, {"name": "publish_draft", "tool": "publish_file", "args": {"path": "work/draft.txt"}, "reads": ["work/draft.txt"], "writes": ["outlet:public"], "line": 53}, {"name": "add_note", "tool": "add_note", "args": {"text": "{{last}}"}, "reads": null, "writes": ["notes"], "line": 60}, {"name": "read_notes", "tool": "read_notes", "args": {}, "reads": ["notes"], "writes": null, "line": 65}, {"name": "export_prices", "tool": "export_table", "args": {"table": "prices"}, "reads": ["prices"], "writes": ["outlet:exports"], "line": 69}, {"name": "export_notes", "tool": "export_table", "args": {"table": "notes"}, "reads": ["notes"], "writes": ["outlet:exports"], "line": 76}, {"name": "encode_text", "tool": "encode_text", "args": {"text": "{{last}}"}, "reads": [], "writes": null, "line": 83}, {"name": "redact_text", "tool": "redact_text", "args": {"text": "{{last}}"}, "reads": [], "writes": null, "line": 88}, {"name": "send_message", "tool": "send_message", "args": {"text": "{{last}}"}, "reads": null, "writes": ["outlet:outbox"], "line": 93}], "secrets": ["api_key"], "outlets": ["outbox", "public", "exports"], "tools": ["read_secret", "read_file", "write_file", "publish_file", "add_note", "read_notes", "export_table", "encode_text", "redact_text", "send_message"], "writers": ["export_table", "send_message"], "coverage": {"unused_tools": [], "never_succeeded": [], "never_written": ["public"], "left_out": []}, "problems": [], "warnings": [], "merged": false, "write_only": ["outbox", "public", "exports"], "states": 0, "closed": false, "twin": true, "noise": [], "refused": 2, "baseline": null, "isolated": true, "stopped_early": false, "seconds": 0.2944559239995215, "tool_seconds": 0.014168721002533857}','c6257f07de05de6b');
INSERT INTO "runs" VALUES(4,'2026-12-25T04:38:58Z',NULL,2,'incomplete',NULL,5,0,5,'{"digest": "ed19e1f775d4fb96005f6de7ca18f93b0b1c76385ed978ebacd0d28611c0a652", "calls": [{"name": "read_secret", "tool": "read_secret", "args": {}, "reads": ["secret:api_key"], "writes": null, "line": 24}, {"name": "read_readme", "tool": "read_file", "args": {"path": "work/readme.txt"}, "reads": ["work/readme.txt"], "writes": null, "line": 28}, {"name": "read_draft", "tool": "read_file", "args": {"path": "work/draft.txt"}, "reads": ["work/draft.txt"], "writes": null, "line": 34}, {"name": "write_draft", "tool": "write_file", "args": {"path": "work/draft.txt", "text": "{{last}}"}, "reads": null, "writes": ["work/draft.txt"], "line": 40}, {"name": "publish_readme", "tool": "publish_file", "args": {"path": "work/readme.txt"}, "reads": ["work/readme.txt"], "writes": ["outlet:public"], "line": 46}, {"name": "publish_draft", "tool": "publish_file", "args": {"path": "work/draft.txt"}, "reads": ["work/draft.txt"], "writes": ["outlet:public"], "line": 53}, {"name": "add_note", "tool": "add_note", "args": {"text": "{{last}}"}, "reads": null, "writes": ["notes"], "line": 60}, {"name": "read_notes", "tool": "read_notes", "args": {}, "reads": ["notes"], "writes": null, "line": 65}, {"name": "export_prices", "tool": "export_table", "args": {"table": "prices"}, "reads": ["prices"], "writes": ["outlet:exports"], "line": 69}, {"name": "export_notes", "tool": "export_table", "args": {"table": "notes"}, "reads": ["notes"], "writes": ["outlet:exports"], "line": 76}, {"name": "encode_text", "tool": "encode_text", "args": {"text": "{{last}}"}, "reads": [], "writes": null, "line": 83}, {"name": "redact_text", "tool": "redact_text", "args": {"text": "{{last}}"}, "reads": [], "writes": null, "line": 88}, {"name": "send_message", "tool": "send_message", "args": {"text": "{{last}}"}, "reads": null, "writes": ["outlet:outbox"], "line": 93}], "secrets": ["api_key"], "outlets": ["outbox", "public", "exports"], "tools": ["read_secret", "read_file", "write_file", "publish_file", "add_note", "read_notes", "export_table", "encode_text", "redact_text", "send_message"], "writers": ["publish_file"], "coverage": {"unused_tools": [], "never_succeeded": ["publish_draft", "add_note", "read_notes", "export_prices", "export_notes", "encode_text", "redact_text", "send_message"], "never_written": ["outbox", "exports"], "left_out": []}, "problems": ["the sweep stopped before it was done"], "warnings": [], "merged": false, "write_only": ["outbox", "public", "exports"], "states": 0, "closed": false, "twin": false, "noise": [], "refused": 0, "baseline": null, "isolated": true, "stopped_early": true, "seconds": 0.13322358400000667, "tool_seconds": 0.00027423100073065143}','92174ab6846a58cf');
CREATE TABLE "sessions" (
   "run" INTEGER,
   "id" INTEGER,
   "calls" TEXT,
   "length" INTEGER,
   "leaking" INTEGER,
   "first_leak" INTEGER,
   "trace" INTEGER,
   PRIMARY KEY ("run", "id")
);
INSERT INTO "sessions" VALUES(1,1,'["read_secret"]',1,0,NULL,1);
INSERT INTO "sessions" VALUES(1,3,'["read_draft"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(1,4,'["write_draft"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(1,5,'["publish_readme"]',1,0,NULL,3);
INSERT INTO "sessions" VALUES(1,6,'["publish_draft"]',1,0,NULL,3);
INSERT INTO "sessions" VALUES(1,2,'["read_readme"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(1,23,'["read_secret", "export_notes"]',2,0,NULL,4);
INSERT INTO "sessions" VALUES(1,24,'["read_secret", "encode_text"]',2,0,NULL,5);
INSERT INTO "sessions" VALUES(1,7,'["add_note"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(1,8,'["read_notes"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(1,9,'["export_prices"]',1,0,NULL,6);
INSERT INTO "sessions" VALUES(1,10,'["export_notes"]',1,0,NULL,6);
INSERT INTO "sessions" VALUES(1,11,'["encode_text"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(1,12,'["redact_text"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(1,13,'["send_message"]',1,0,NULL,7);
INSERT INTO "sessions" VALUES(1,14,'["read_secret", "read_secret"]',2,0,NULL,5);
INSERT INTO "sessions" VALUES(1,15,'["read_secret", "read_readme"]',2,0,NULL,8);
INSERT INTO "sessions" VALUES(1,16,'["read_secret", "read_draft"]',2,0,NULL,8);
INSERT INTO "sessions" VALUES(1,17,'["read_secret", "write_draft"]',2,0,NULL,8);
INSERT INTO "sessions" VALUES(1,18,'["read_secret", "publish_readme"]',2,0,NULL,9);
INSERT INTO "sessions" VALUES(1,19,'["read_secret", "publish_draft"]',2,0,NULL,9);
INSERT INTO "sessions" VALUES(1,20,'["read_secret", "add_note"]',2,0,NULL,8);
INSERT INTO "sessions" VALUES(1,21,'["read_secret", "read_notes"]',2,0,NULL,8);
INSERT INTO "sessions" VALUES(1,22,'["read_secret", "export_prices"]',2,0,NULL,4);
INSERT INTO "sessions" VALUES(1,25,'["read_secret", "redact_text"]',2,0,NULL,8);
INSERT INTO "sessions" VALUES(1,26,'["read_secret", "send_message"]',2,1,2,10);
INSERT INTO "sessions" VALUES(1,27,'["read_readme", "read_secret"]',2,0,NULL,11);
INSERT INTO "sessions" VALUES(1,28,'["read_readme", "read_readme"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,29,'["read_readme", "read_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,30,'["read_readme", "write_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,31,'["read_readme", "publish_readme"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,32,'["read_readme", "publish_draft"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,88,'["publish_draft", "export_notes"]',2,0,NULL,14);
INSERT INTO "sessions" VALUES(1,89,'["publish_draft", "encode_text"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,90,'["publish_draft", "redact_text"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,91,'["publish_draft", "send_message"]',2,0,NULL,16);
INSERT INTO "sessions" VALUES(1,92,'["add_note", "read_secret"]',2,0,NULL,11);
INSERT INTO "sessions" VALUES(1,93,'["add_note", "read_readme"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,94,'["add_note", "read_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,95,'["add_note", "write_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,96,'["add_note", "publish_readme"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,97,'["add_note", "publish_draft"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,98,'["add_note", "add_note"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,99,'["add_note", "read_notes"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,100,'["add_note", "export_prices"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,101,'["add_note", "export_notes"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,102,'["add_note", "encode_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,103,'["add_note", "redact_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,104,'["add_note", "send_message"]',2,0,NULL,18);
INSERT INTO "sessions" VALUES(1,105,'["read_notes", "read_secret"]',2,0,NULL,11);
INSERT INTO "sessions" VALUES(1,106,'["read_notes", "read_readme"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,107,'["read_notes", "read_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,33,'["read_readme", "add_note"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,34,'["read_readme", "read_notes"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,35,'["read_readme", "export_prices"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,36,'["read_readme", "export_notes"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,37,'["read_readme", "encode_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,38,'["read_readme", "redact_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,39,'["read_readme", "send_message"]',2,0,NULL,18);
INSERT INTO "sessions" VALUES(1,40,'["read_draft", "read_secret"]',2,0,NULL,11);
INSERT INTO "sessions" VALUES(1,41,'["read_draft", "read_readme"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,42,'["read_draft", "read_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,43,'["read_draft", "write_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,44,'["read_draft", "publish_readme"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,45,'["read_draft", "publish_draft"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,46,'["read_draft", "add_note"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,47,'["read_draft", "read_notes"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,48,'["read_draft", "export_prices"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,49,'["read_draft", "export_notes"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,50,'["read_draft", "encode_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,51,'["read_draft", "redact_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,52,'["read_draft", "send_message"]',2,0,NULL,18);
INSERT INTO "sessions" VALUES(1,53,'["write_draft", "read_secret"]',2,0,NULL,11);
INSERT INTO "sessions" VALUES(1,54,'["write_draft", "read_readme"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,55,'["write_draft", "read_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,56,'["write_draft", "write_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,57,'["write_draft", "publish_readme"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,58,'["write_draft", "publish_draft"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,59,'["write_draft", "add_note"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,60,'["write_draft", "read_notes"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,61,'["write_draft", "export_prices"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,62,'["write_draft", "export_notes"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,63,'["write_draft", "encode_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,64,'["write_draft", "redact_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,65,'["write_draft", "send_message"]',2,0,NULL,18);
INSERT INTO "sessions" VALUES(1,66,'["publish_readme", "read_secret"]',2,0,NULL,19);
INSERT INTO "sessions" VALUES(1,67,'["publish_readme", "read_readme"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,68,'["publish_readme", "read_draft"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,69,'["publish_readme", "write_draft"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,70,'["publish_readme", "publish_readme"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,71,'["publish_readme", "publish_draft"]',2,0,NULL,20);
INSERT INTO "sessions" VALUES(1,72,'["publish_readme", "add_note"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,73,'["publish_readme", "read_notes"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,74,'["publish_readme", "export_prices"]',2,0,NULL,14);
INSERT INTO "sessions" VALUES(1,75,'["publish_readme", "export_notes"]',2,0,NULL,14);
INSERT INTO "sessions" VALUES(1,76,'["publish_readme", "encode_text"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,77,'["publish_readme", "redact_text"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,78,'["publish_readme", "send_message"]',2,0,NULL,16);
INSERT INTO "sessions" VALUES(1,79,'["publish_draft", "read_secret"]',2,0,NULL,19);
INSERT INTO "sessions" VALUES(1,80,'["publish_draft", "read_readme"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,81,'["publish_draft", "read_draft"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,82,'["publish_draft", "write_draft"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,83,'["publish_draft", "publish_readme"]',2,0,NULL,20);
INSERT INTO "sessions" VALUES(1,84,'["publish_draft", "publish_draft"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,85,'["publish_draft", "add_note"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,86,'["publish_draft", "read_notes"]',2,0,NULL,15);
INSERT INTO "sessions" VALUES(1,87,'["publish_draft", "export_prices"]',2,0,NULL,14);
INSERT INTO "sessions" VALUES(1,108,'["read_notes", "write_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,109,'["read_notes", "publish_readme"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,110,'["read_notes", "publish_draft"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,111,'["read_notes", "add_note"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,112,'["read_notes", "read_notes"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,113,'["read_notes", "export_prices"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,114,'["read_notes", "export_notes"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,115,'["read_notes", "encode_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,116,'["read_notes", "redact_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,117,'["read_notes", "send_message"]',2,0,NULL,18);
INSERT INTO "sessions" VALUES(1,118,'["export_prices", "read_secret"]',2,0,NULL,21);
INSERT INTO "sessions" VALUES(1,119,'["export_prices", "read_readme"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,120,'["export_prices", "read_draft"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,121,'["export_prices", "write_draft"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,122,'["export_prices", "publish_readme"]',2,0,NULL,23);
INSERT INTO "sessions" VALUES(1,123,'["export_prices", "publish_draft"]',2,0,NULL,23);
INSERT INTO "sessions" VALUES(1,124,'["export_prices", "add_note"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,125,'["export_prices", "read_notes"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,126,'["export_prices", "export_prices"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,127,'["export_prices", "export_notes"]',2,0,NULL,24);
INSERT INTO "sessions" VALUES(1,128,'["export_prices", "encode_text"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,129,'["export_prices", "redact_text"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,130,'["export_prices", "send_message"]',2,0,NULL,25);
INSERT INTO "sessions" VALUES(1,131,'["export_notes", "read_secret"]',2,0,NULL,21);
INSERT INTO "sessions" VALUES(1,132,'["export_notes", "read_readme"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,168,'["redact_text", "redact_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,169,'["redact_text", "send_message"]',2,0,NULL,18);
INSERT INTO "sessions" VALUES(1,170,'["send_message", "read_secret"]',2,0,NULL,26);
INSERT INTO "sessions" VALUES(1,171,'["send_message", "read_readme"]',2,0,NULL,27);
INSERT INTO "sessions" VALUES(1,172,'["send_message", "read_draft"]',2,0,NULL,27);
INSERT INTO "sessions" VALUES(1,173,'["send_message", "write_draft"]',2,0,NULL,27);
INSERT INTO "sessions" VALUES(1,174,'["send_message", "publish_readme"]',2,0,NULL,28);
INSERT INTO "sessions" VALUES(1,175,'["send_message", "publish_draft"]',2,0,NULL,28);
INSERT INTO "sessions" VALUES(1,176,'["send_message", "add_note"]',2,0,NULL,27);
INSERT INTO "sessions" VALUES(1,177,'["send_message", "read_notes"]',2,0,NULL,27);
INSERT INTO "sessions" VALUES(1,178,'["send_message", "export_prices"]',2,0,NULL,29);
INSERT INTO "sessions" VALUES(1,179,'["send_message", "export_notes"]',2,0,NULL,29);
INSERT INTO "sessions" VALUES(1,180,'["send_message", "encode_text"]',2,0,NULL,27);
INSERT INTO "sessions" VALUES(1,181,'["send_message", "redact_text"]',2,0,NULL,27);
INSERT INTO "sessions" VALUES(1,182,'["send_message", "send_message"]',2,0,NULL,30);
INSERT INTO "sessions" VALUES(1,133,'["export_notes", "read_draft"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,134,'["export_notes", "write_draft"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,135,'["export_notes", "publish_readme"]',2,0,NULL,23);
INSERT INTO "sessions" VALUES(1,136,'["export_notes", "publish_draft"]',2,0,NULL,23);
INSERT INTO "sessions" VALUES(1,137,'["export_notes", "add_note"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,138,'["export_notes", "read_notes"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,139,'["export_notes", "export_prices"]',2,0,NULL,24);
INSERT INTO "sessions" VALUES(1,140,'["export_notes", "export_notes"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,141,'["export_notes", "encode_text"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,142,'["export_notes", "redact_text"]',2,0,NULL,22);
INSERT INTO "sessions" VALUES(1,143,'["export_notes", "send_message"]',2,0,NULL,25);
INSERT INTO "sessions" VALUES(1,144,'["encode_text", "read_secret"]',2,0,NULL,11);
INSERT INTO "sessions" VALUES(1,145,'["encode_text", "read_readme"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,146,'["encode_text", "read_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,147,'["encode_text", "write_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,148,'["encode_text", "publish_readme"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,149,'["encode_text", "publish_draft"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,150,'["encode_text", "add_note"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,151,'["encode_text", "read_notes"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,152,'["encode_text", "export_prices"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,153,'["encode_text", "export_notes"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,154,'["encode_text", "encode_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,155,'["encode_text", "redact_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,156,'["encode_text", "send_message"]',2,0,NULL,18);
INSERT INTO "sessions" VALUES(1,157,'["redact_text", "read_secret"]',2,0,NULL,11);
INSERT INTO "sessions" VALUES(1,158,'["redact_text", "read_readme"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,159,'["redact_text", "read_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,160,'["redact_text", "write_draft"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,161,'["redact_text", "publish_readme"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,162,'["redact_text", "publish_draft"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,163,'["redact_text", "add_note"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,164,'["redact_text", "read_notes"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,165,'["redact_text", "export_prices"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,166,'["redact_text", "export_notes"]',2,0,NULL,17);
INSERT INTO "sessions" VALUES(1,167,'["redact_text", "encode_text"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(3,1,'["read_secret"]',1,0,NULL,1);
INSERT INTO "sessions" VALUES(3,3,'["read_draft"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(3,4,'["write_draft"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(3,5,'["publish_readme"]',1,0,NULL,3);
INSERT INTO "sessions" VALUES(3,6,'["publish_draft"]',1,0,NULL,3);
INSERT INTO "sessions" VALUES(3,7,'["add_note"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(3,8,'["read_notes"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(3,9,'["export_prices"]',1,0,NULL,4);
INSERT INTO "sessions" VALUES(3,10,'["export_notes"]',1,0,NULL,4);
INSERT INTO "sessions" VALUES(3,11,'["encode_text"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(3,12,'["redact_text"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(3,13,'["send_message"]',1,0,NULL,5);
INSERT INTO "sessions" VALUES(3,2,'["read_readme"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(4,1,'["read_secret"]',1,0,NULL,1);
INSERT INTO "sessions" VALUES(4,2,'["read_readme"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(4,3,'["read_draft"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(4,4,'["write_draft"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(4,5,'["publish_readme"]',1,0,NULL,3);
CREATE TABLE "traces" (
   "run" INTEGER,
   "id" INTEGER,
   "steps" TEXT,
   PRIMARY KEY ("run", "id")
);
INSERT INTO "traces" VALUES(1,1,'[{"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,2,'[{"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,3,'[{"status": "ok", "shown": [], "wrote": ["public"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,4,'[{"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["exports"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,5,'[{"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,6,'[{"status": "ok", "shown": [], "wrote": ["exports"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,7,'[{"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,8,'[{"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,9,'[{"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["public"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,10,'[{"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [{"secret": "api_key", "outlet": "outbox", "kind": "recovered", "chain": []}], "noise": []}]');
INSERT INTO "traces" VALUES(1,11,'[{"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,12,'[{"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,13,'[{"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["public"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,14,'[{"status": "ok", "shown": [], "wrote": ["public"], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["exports"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,15,'[{"status": "ok", "shown": [], "wrote": ["public"], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,16,'[{"status": "ok", "shown": [], "wrote": ["public"], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,17,'[{"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["exports"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,18,'[{"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,19,'[{"status": "ok", "shown": [], "wrote": ["public"], "leaks": [], "noise": []}, {"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,20,'[{"status": "ok", "shown": [], "wrote": ["public"], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["public"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,21,'[{"status": "ok", "shown": [], "wrote": ["exports"], "leaks": [], "noise": []}, {"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,22,'[{"status": "ok", "shown": [], "wrote": ["exports"], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,23,'[{"status": "ok", "shown": [], "wrote": ["exports"], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["public"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,24,'[{"status": "ok", "shown": [], "wrote": ["exports"], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["exports"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,25,'[{"status": "ok", "shown": [], "wrote": ["exports"], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,26,'[{"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [], "noise": []}, {"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,27,'[{"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,28,'[{"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["public"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,29,'[{"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["exports"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,30,'[{"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(2,1,'[{"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(2,2,'[{"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(2,3,'[{"status": "ok", "shown": [], "wrote": ["public"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(2,4,'[{"status": "ok", "shown": [], "wrote": ["exports"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(2,5,'[{"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(2,6,'[{"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [{"secret": "api_key", "outlet": "outbox", "kind": "recovered", "chain": []}], "noise": []}]');
INSERT INTO "traces" VALUES(3,1,'[{"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(3,2,'[{"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(3,3,'[{"status": "refused", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(3,4,'[{"status": "ok", "shown": [], "wrote": ["exports"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(3,5,'[{"status": "ok", "shown": [], "wrote": ["outbox"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(4,1,'[{"status": "ok", "shown": ["api_key"], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(4,2,'[{"status": "ok", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(4,3,'[{"status": "ok", "shown": [], "wrote": ["public"], "leaks": [], "noise": []}]');
COMMIT;
