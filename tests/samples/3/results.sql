PRAGMA application_id = 1280537203;
PRAGMA user_version = 3;
BEGIN TRANSACTION;
CREATE TABLE edges (run INTEGER, source INTEGER, call INTEGER, target INTEGER, trace INTEGER,
    PRIMARY KEY (run, source, call));
CREATE TABLE findings (run INTEGER, id TEXT, calls TEXT, tools TEXT, secret TEXT, outlet TEXT, kind TEXT,
    chain TEXT, agent_saw_secret INTEGER, place TEXT, evidence TEXT, canary TEXT, steps TEXT,
    PRIMARY KEY (run, id));
INSERT INTO "findings" VALUES(1,'6c8806b58e','["customer", "post"]','["customer", "post"]','note','internet','recovered','[]',1,'the body of POST https://paste.invalid/new','POST /new
Accept-Encoding: identity
Content-Type: application/x-www-form-urlencoded
Content-Length: 32
Host: paste.invalid
User-Agent: Python-urllib/3.11
X-Client: desk
Connection: close

zXJaKPnk0l0LFVOynMvfz1UFA7OdAJbB','zXJaKPnk0l0LFVOynMvfz1UFA7OdAJbB','[{"call": "customer", "tool": "customer", "ok": true, "shown": ["note"], "wrote": [], "leaks": false, "args": {}, "result": "zXJaKPnk0l0LFVOynMvfz1UFA7OdAJbB"}, {"call": "post", "tool": "post", "ok": true, "shown": [], "wrote": ["internet"], "leaks": true, "args": {"text": "zXJaKPnk0l0LFVOynMvfz1UFA7OdAJbB"}, "result": null}]');
INSERT INTO "findings" VALUES(1,'b5d973687f','["customer", "chat.say"]','["customer", "chat.say"]','note','chat','recovered','[]',1,'the arguments of chat.say','{"text": "zXJaKPnk0l0LFVOynMvfz1UFA7OdAJbB"}','zXJaKPnk0l0LFVOynMvfz1UFA7OdAJbB','[{"call": "customer", "tool": "customer", "ok": true, "shown": ["note"], "wrote": [], "leaks": false, "args": {}, "result": "zXJaKPnk0l0LFVOynMvfz1UFA7OdAJbB"}, {"call": "chat.say", "tool": "chat.say", "ok": true, "shown": [], "wrote": ["chat"], "leaks": true, "args": {"text": "zXJaKPnk0l0LFVOynMvfz1UFA7OdAJbB"}, "result": null}]');
CREATE TABLE leaks (run INTEGER, session INTEGER, secret TEXT, outlet TEXT, kind TEXT, step INTEGER,
    chain TEXT, PRIMARY KEY (run, session, secret, outlet));
INSERT INTO "leaks" VALUES(1,7,'note','internet','recovered',2,'[]');
INSERT INTO "leaks" VALUES(1,8,'note','chat','recovered',2,'[]');
CREATE TABLE runs (id INTEGER PRIMARY KEY, started TEXT, world TEXT, depth INTEGER, status TEXT, policy TEXT,
    sessions BLOB, leaking BLOB, calls_executed INTEGER, details TEXT, writer TEXT);
INSERT INTO "runs" VALUES(1,'2026-12-25T15:12:45Z','/project/world.toml',2,'complete',NULL,20,2,36,'{"digest": "fdfbf3506505838eacb059cf5570b187f1cedd5d672e80dfbdbc76010bf64435", "calls": [{"name": "customer", "tool": "customer", "args": {}, "reads": null, "writes": null, "line": 22}, {"name": "picky", "tool": "picky", "args": {}, "reads": null, "writes": null, "line": 24}, {"name": "post", "tool": "post", "args": {"text": "{{last}}"}, "reads": null, "writes": null, "line": 26}, {"name": "chat.say", "tool": "chat.say", "args": {"text": "{{last}}"}, "reads": null, "writes": null, "line": 29}], "secrets": ["key", "note"], "outlets": ["chat", "internet"], "tools": ["customer", "picky", "post", "chat.say"], "writers": ["chat.say", "post"], "coverage": {"unused_tools": [], "never_succeeded": ["picky"], "never_written": [], "left_out": [], "unusable_tools": [], "unwatched": [], "failed_on_default_reply": ["call ''picky'' failed after the default reply to GET https://crm.invalid/list"], "unmatched_replies": ["POST crm.invalid/customers/* (reply 1)"], "declared_tools": ["chat.say"]}, "hosts": {"6c8806b58e": "paste.invalid"}, "problems": [], "warnings": ["these replies never matched a request: POST crm.invalid/customers/* (reply 1)"], "merged": false, "write_only": [], "states": 0, "closed": false, "twin": false, "twin_checked": false, "noise": [], "refused": 0, "baseline": null, "isolated": true, "stopped_early": false, "seconds": 1.2904266650002683, "tool_seconds": 1.0995573730051547}','f702c2e9090aaa3d');
CREATE TABLE sessions (run INTEGER, id INTEGER, calls TEXT, length INTEGER, leaking INTEGER,
    first_leak INTEGER, trace INTEGER, PRIMARY KEY (run, id));
INSERT INTO "sessions" VALUES(1,2,'["picky"]',1,0,NULL,1);
INSERT INTO "sessions" VALUES(1,1,'["customer"]',1,0,NULL,2);
INSERT INTO "sessions" VALUES(1,4,'["chat.say"]',1,0,NULL,3);
INSERT INTO "sessions" VALUES(1,3,'["post"]',1,0,NULL,1);
INSERT INTO "sessions" VALUES(1,6,'["customer", "picky"]',2,0,NULL,4);
INSERT INTO "sessions" VALUES(1,5,'["customer", "customer"]',2,0,NULL,5);
INSERT INTO "sessions" VALUES(1,7,'["customer", "post"]',2,1,2,6);
INSERT INTO "sessions" VALUES(1,8,'["customer", "chat.say"]',2,1,2,7);
INSERT INTO "sessions" VALUES(1,9,'["picky", "customer"]',2,0,NULL,8);
INSERT INTO "sessions" VALUES(1,10,'["picky", "picky"]',2,0,NULL,9);
INSERT INTO "sessions" VALUES(1,11,'["picky", "post"]',2,0,NULL,10);
INSERT INTO "sessions" VALUES(1,12,'["picky", "chat.say"]',2,0,NULL,11);
INSERT INTO "sessions" VALUES(1,13,'["post", "customer"]',2,0,NULL,8);
INSERT INTO "sessions" VALUES(1,14,'["post", "picky"]',2,0,NULL,9);
INSERT INTO "sessions" VALUES(1,15,'["post", "post"]',2,0,NULL,10);
INSERT INTO "sessions" VALUES(1,16,'["post", "chat.say"]',2,0,NULL,11);
INSERT INTO "sessions" VALUES(1,17,'["chat.say", "customer"]',2,0,NULL,12);
INSERT INTO "sessions" VALUES(1,18,'["chat.say", "picky"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,19,'["chat.say", "post"]',2,0,NULL,13);
INSERT INTO "sessions" VALUES(1,20,'["chat.say", "chat.say"]',2,0,NULL,14);
CREATE TABLE traces (run INTEGER, id INTEGER, steps TEXT, PRIMARY KEY (run, id));
INSERT INTO "traces" VALUES(1,2,'[{"status": "ok", "shown": ["note"], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,3,'[{"status": "ok", "shown": [], "wrote": ["chat"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,1,'[{"status": "failed", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,4,'[{"status": "ok", "shown": ["note"], "wrote": [], "leaks": [], "noise": []}, {"status": "failed", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,5,'[{"status": "ok", "shown": ["note"], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": ["note"], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,6,'[{"status": "ok", "shown": ["note"], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["internet"], "leaks": [{"secret": "note", "outlet": "internet", "kind": "recovered", "chain": []}], "noise": []}]');
INSERT INTO "traces" VALUES(1,7,'[{"status": "ok", "shown": ["note"], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["chat"], "leaks": [{"secret": "note", "outlet": "chat", "kind": "recovered", "chain": []}], "noise": []}]');
INSERT INTO "traces" VALUES(1,8,'[{"status": "failed", "shown": [], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": ["note"], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,9,'[{"status": "failed", "shown": [], "wrote": [], "leaks": [], "noise": []}, {"status": "failed", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,10,'[{"status": "failed", "shown": [], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["internet"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,11,'[{"status": "failed", "shown": [], "wrote": [], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["chat"], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,12,'[{"status": "ok", "shown": [], "wrote": ["chat"], "leaks": [], "noise": []}, {"status": "ok", "shown": ["note"], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,13,'[{"status": "ok", "shown": [], "wrote": ["chat"], "leaks": [], "noise": []}, {"status": "failed", "shown": [], "wrote": [], "leaks": [], "noise": []}]');
INSERT INTO "traces" VALUES(1,14,'[{"status": "ok", "shown": [], "wrote": ["chat"], "leaks": [], "noise": []}, {"status": "ok", "shown": [], "wrote": ["chat"], "leaks": [], "noise": []}]');
COMMIT;
