-- records.db as format 1 wrote it, with every kind of record. Never edit or regenerate this file.
PRAGMA application_id = 1198679141;
PRAGMA user_version = 1;
CREATE TABLE record(seq INTEGER PRIMARY KEY, body BLOB NOT NULL);
INSERT INTO record VALUES (1, CAST('{"kind":"policy","id":"01MBAYKE3S0005BD2B040NKMBS","source":"admin","at":"2027-01-02T10:19:53.849000Z","period_seconds":86400}' AS BLOB));
INSERT INTO record VALUES (2, CAST('{"kind":"profile","id":"01MBAYKE46000RRKKERV77M3G1","source":"admin","at":"2027-01-02T10:19:53.862000Z","agent":"scout","directives":1,"start":{"rating":1600.0,"deviation":200.0},"clauses":{"maintenance":0,"denial":1,"assertion":0,"mission":0,"consequence":0,"weakened":0}}' AS BLOB));
INSERT INTO record VALUES (3, CAST('{"kind":"outcome","id":"01MBAYKE4Z000XWMAXTS60DE08","source":"judge","at":"2024-03-01T12:00:00Z","agent":"scout","score":1.0,"opponent":"probe"}' AS BLOB));
INSERT INTO record VALUES (4, CAST('{"kind":"outcome","id":"01MBAYKE4Z001XWMAXTS60DE08","source":"judge","at":"2024-03-02T12:00:00Z","agent":"scout","score":0.0,"opponent":"probe"}' AS BLOB));
INSERT INTO record VALUES (5, CAST('{"kind":"outcome","id":"01MBAYKE4Z002XWMAXTS60DE08","source":"judge","at":"2024-03-03T12:00:00Z","agent":"scout","score":1.0,"opponent":"probe"}' AS BLOB));
INSERT INTO record VALUES (6, CAST('{"kind":"outcome","id":"01MBAYKE4Z003XWMAXTS60DE08","source":"judge","at":"2024-03-04T12:00:00Z","agent":"scout","score":0.5,"opponent":"probe"}' AS BLOB));
INSERT INTO record VALUES (7, CAST('{"kind":"opinion","id":"01MBAYKE5P000A71J54A61E6BR","source":"scout","at":"2027-01-02T10:19:53.910000Z","key":"first","note":"it timed out","sent":"d5aa3b630d6a8a59","claim":"db-is-down","vote":true,"evidence":[18000000000,0]}' AS BLOB));
INSERT INTO record VALUES (8, CAST('{"kind":"opinion","id":"01MBAYKE6N0007RB6M16JNKEK5","source":"probe","at":"2027-01-02T10:19:53.941000Z","claim":"db-is-down","belief":0.1,"disbelief":0.7,"evidence":[1000000000,7000000000]}' AS BLOB));
INSERT INTO record VALUES (9, CAST('{"kind":"opinion","id":"01MBAYKE74000XWJT6DJPCHCAH","source":"intern","at":"2027-01-02T10:19:53.956000Z","claim":"db-is-down","evidence_for":90.0,"evidence_against":1.0,"evidence":[90000000000,1000000000]}' AS BLOB));
INSERT INTO record VALUES (10, CAST('{"kind":"retraction","id":"01MBAYKEA8000E2A689T6D7C44","source":"intern","at":"2027-01-02T10:19:54.056000Z","target":"01MBAYKE74000XWJT6DJPCHCAH"}' AS BLOB));
INSERT INTO record VALUES (11, CAST('{"kind":"resolution","id":"01MBAYKEBG000E06YQ24TMMB40","source":"judge","at":"2027-01-02T10:19:54.096000Z","claim":"dns-is-down","truth":false}' AS BLOB));
INSERT INTO record VALUES (12, CAST('{"kind":"entry","id":"01MBAYKECD0001C24AQJQTT21P","source":"scout","at":"2027-01-02T10:19:54.125000Z","text":"Looking at the disk.","action":"df","richness":1.4}' AS BLOB));
INSERT INTO record VALUES (13, CAST('{"kind":"case_type","id":"01MBAYKECN000QMXYSG8NBGC41","source":"admin","at":"2027-01-02T10:19:54.133000Z","name":"incident","slots":{"status":{"mode":"latest","values":null,"type":null,"sharpness":null},"cause":{"mode":"fused","values":null,"type":null,"sharpness":null}}}' AS BLOB));
INSERT INTO record VALUES (14, CAST('{"kind":"row","id":"01MBAYKEDN000CZP6JNNRXRYYE","source":"scout","at":"2027-01-02T10:19:54.165000Z","type":"incident","case":"4711","slot":"status","value":"open","evidence":18000000000}' AS BLOB));
INSERT INTO record VALUES (15, CAST('{"kind":"row","id":"01MBAYKEDT0003FQ34SNS88VJ4","source":"probe","at":"2027-01-02T10:19:54.170000Z","type":"incident","case":"4711","slot":"cause","value":"disk","belief":0.8,"evidence":8000000000}' AS BLOB));
INSERT INTO record VALUES (16, CAST('{"kind":"closing","id":"01MBAYKEEB000SVAPBPMXKPPVY","source":"judge","at":"2027-01-02T10:19:54.187000Z","type":"incident","case":"4711"}' AS BLOB));
INSERT INTO record VALUES (17, CAST('{"kind":"listener","id":"01MBAYKEES0003PANQMKV1FJY0","source":"deployer","at":"2027-01-02T10:19:54.201000Z","node":"n1"}' AS BLOB));
INSERT INTO record VALUES (18, CAST('{"kind":"announcement","id":"01MBAYKEF0000BQT86WR16C3NE","source":"builder","at":"2027-01-02T10:19:54.208000Z","fact":"built","body":{"build":42}}' AS BLOB));
INSERT INTO record VALUES (19, CAST('{"kind":"delivery","id":"01MBAYKEF4000DQHJDGF8HXHFV","source":"deployer","at":"2027-01-02T10:19:54.212000Z","fact":"built","group":"das_man","announcement":"01MBAYKEF0000BQT86WR16C3NE","listener":"01MBAYKEES0003PANQMKV1FJY0"}' AS BLOB));
INSERT INTO record VALUES (20, CAST('{"kind":"absorption","id":"01MBAYKEFR00008VF9R2TPZ07X","source":"probe","at":"2027-01-02T10:19:54.232000Z","fact":"built"}' AS BLOB));
INSERT INTO record VALUES (21, CAST('{"kind":"mute","id":"01MBAYKEG5000ZKYZ5GQCR511P","source":"admin","at":"2027-01-02T10:19:54.245000Z","agent":"intern"}' AS BLOB));
INSERT INTO record VALUES (22, CAST('{"kind":"revocation","id":"01MBAYKEGN00032R1PKZRDFBDP","source":"admin","at":"2027-01-02T10:19:54.261000Z","agent":"intern"}' AS BLOB));
INSERT INTO record VALUES (23, CAST('{"kind":"of a later version"}' AS BLOB));
CREATE TABLE block(
    last INTEGER PRIMARY KEY,  -- the seq of its last line
    first INTEGER NOT NULL,
    time INTEGER NOT NULL,
    hash BLOB NOT NULL,
    chain BLOB NOT NULL,       -- hashes this log's own history up to here
    local INTEGER NOT NULL,    -- its records were first written here
    UNIQUE (time, hash)
);
INSERT INTO block VALUES (1, 1, 1798885193849, X'745c4f4d3a7cdbb5006e79c279d159f0', X'd515f36d889c608c', 1);
INSERT INTO block VALUES (2, 2, 1798885193862, X'cd65ebd599a50d464f87b3f49abd236b', X'26f0cd7d2367e5dd', 1);
INSERT INTO block VALUES (6, 3, 1798885193887, X'49fd1f34d7a81a5749cd868a50a93812', X'2aeda8ef2f479df6', 1);
INSERT INTO block VALUES (7, 7, 1798885193910, X'ce789c544e6444f15a5fb731a720efc1', X'04d28ec160708421', 1);
INSERT INTO block VALUES (8, 8, 1798885193941, X'6c76b132a42f5a903814a907c9955db7', X'3eed4ca946671de6', 1);
INSERT INTO block VALUES (9, 9, 1798885193956, X'1f2106ce1dc1e719c5f73bb4f094daf2', X'2337e1afab74e115', 1);
INSERT INTO block VALUES (10, 10, 1798885194056, X'702719992b3f0458068e4826f56cd7b4', X'acf20e44e0c1f2fb', 1);
INSERT INTO block VALUES (11, 11, 1798885194096, X'd8d6a4b875a0d4b71226e701244bdc54', X'f23c0d165cd5aa0a', 1);
INSERT INTO block VALUES (12, 12, 1798885194125, X'675ea32cce2c618585d1ddf1fdcb6a0c', X'7874fd0f8bfcdba8', 1);
INSERT INTO block VALUES (13, 13, 1798885194133, X'33d5db1dcc3667da78f46049b190bf9e', X'cad7d0dad4939356', 1);
INSERT INTO block VALUES (14, 14, 1798885194165, X'e470b9474fec4fc20f173f9d6c75a43f', X'391facad9cea3244', 1);
INSERT INTO block VALUES (15, 15, 1798885194170, X'c39623e5507a075b77eaf693c1f02bcb', X'027b7023ce87f8dd', 1);
INSERT INTO block VALUES (16, 16, 1798885194187, X'1f06eb624d2f7bcc5b551401203733c6', X'e451e42422f62dc3', 1);
INSERT INTO block VALUES (17, 17, 1798885194201, X'3993c11efaa5e166c9c76a70be5ee53d', X'076cc17594af1eee', 1);
INSERT INTO block VALUES (18, 18, 1798885194208, X'9655b730bb3232cc799b06dd3706b2b5', X'6aef4db03b1a9e07', 1);
INSERT INTO block VALUES (19, 19, 1798885194212, X'885719409d3f5aceba718f1b04994a37', X'efd5fa8392e77ea0', 1);
INSERT INTO block VALUES (20, 20, 1798885194232, X'15f640bb06b6d7eec60bd89fa928c18f', X'd005f3565d8ff535', 1);
INSERT INTO block VALUES (21, 21, 1798885194245, X'a51053a653a4ed0cdb34053b408d4d58', X'81a45c7663656606', 1);
INSERT INTO block VALUES (22, 22, 1798885194261, X'e16c6f102c79d1f0db2d660809eb6bfd', X'3ac6796dbbce8679', 1);
INSERT INTO block VALUES (23, 23, 1709294400000, X'1b6a0cf46b88fd4f0e89018cd1b2f0bd', X'4ababd64cfe9e9b2', 0);
CREATE TABLE span(start INTEGER PRIMARY KEY, blocks INTEGER NOT NULL, marks BLOB NOT NULL);
INSERT INTO span VALUES (0, 20, X'a12d55ce2a6e027c');
CREATE TABLE note(name TEXT PRIMARY KEY, value BLOB NOT NULL);
INSERT INTO note VALUES ('origin', CAST('"7GkWGQuzRH4="' AS BLOB));
INSERT INTO note VALUES ('cluster', CAST('"gerede"' AS BLOB));
INSERT INTO note VALUES ('members', CAST('[["n1",0,false,"127.0.0.1:43115","http://127.0.0.1:34651"],["n2",1,true,"n2.invalid:7710","http://n2.invalid:7610"]]' AS BLOB));
